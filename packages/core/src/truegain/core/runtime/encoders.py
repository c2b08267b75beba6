"""Opening the configuration of a Hugging Face encoder, for trainer and synthgen alike."""

import os
from types import ModuleType
from typing import Any


def encoder_config(transformers: ModuleType, name: str) -> Any:
    """The configuration of the model `name`. The caller passes the library, on which core does not depend.

    Older models, such as deepset/gbert-base, name only their architecture, and no `model_type`.
    """
    # For a model without safetensors weights, transformers would ask a service to convert it in public.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    given, _ = transformers.PreTrainedConfig.get_config_dict(name)
    if "model_type" not in given:
        for architecture in given.get("architectures") or ():
            if model := getattr(transformers, architecture, None):
                return model.config_class.from_pretrained(name)
    return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
