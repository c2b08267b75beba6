"""Loading and saving Hugging Face folders. No weights are read through pickle, and no remote code runs."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from truegain.classifier.manifest import MANIFEST, REMEDY, Manifest
from truegain.classifier.windows import TOKENIZER, Windows
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import silenced
from truegain.core.runtime.encoders import encoder_config
from truegain.trainer.folder.files import CONFIG, TOKENIZER_CONFIG, is_linear
from truegain.trainer.model.hardware import Hardware, out_of_memory

# Attention grows with the square of the length. Longer texts are read in windows.
MAX_LENGTH = 512
# The key in config.json under which a trained model names its tokenizer's vocabulary.
VOCABULARY = "truegain_vocabulary"
_BERT_FAMILY = {"bert", "camembert", "roberta", "xlm-roberta"}


def is_bert(config: Any) -> bool:
    """Whether a model's layers are laid out as BERT's."""
    return config.model_type in _BERT_FAMILY and config.hidden_act == "gelu" and not config.is_decoder


def load_tokenizer(name: str) -> Any:
    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, config=load_config(name), trust_remote_code=False)
    # Without its files, transformers makes up a tokenizer that knows the special tokens alone.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise TruegainError(f"The encoder {name} has no tokenizer.json. Add one, or choose another encoder.")
    return tokenizer


def require_encoder(name: str) -> None:
    """Raise at once if `name` is no encoder, before a long or paid step that leads up to training."""
    load_tokenizer(name)


def encoder_width(name: str) -> int:
    """The hidden size of the encoder with this name or folder."""
    return int(load_config(name).hidden_size)


def load_config(name: str) -> Any:
    with _loading(name):
        return encoder_config(transformers, name)


def load_encoder(name: str, labels: Sequence[str], *, multi_label: bool, seed: int, on: Hardware) -> Any:
    """The encoder as a classifier of `labels`, whichever labels it had before."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        config = load_config(name)
        config.update(label_config(labels, multi_label=multi_label))
        # PyTorch's fused attention is ten times slower than the plain one in bfloat16 on a CPU.
        attention = "eager" if on.device.type == "cpu" else None
        load = partial(load_model, name, config=config, ignore_mismatched_sizes=True)
        model = load(attn_implementation=attention)
        if on.device.type == "cpu" and is_bert(config):
            # A mapped file stays in memory while any of its tensors is in use. The optimiser copies all
            # others, so the frozen embeddings get a mapping of their own.
            model.base_model.embeddings = load(local_files_only=True).base_model.embeddings
        return model


def label_config(labels: Sequence[str], *, multi_label: bool) -> dict[str, Any]:
    """What a classifier's config.json says of its labels."""
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
        "problem_type": f"{'multi' if multi_label else 'single'}_label_classification",
    }


def load_model(name: str, **options: Any) -> Any:
    """A classifier in float32, with dropout off. With a `config` among the options, its head may be new."""
    new_head = "config" in options
    options = options if new_head else options | {"config": load_config(name)}
    with _loading(name, weights=True):
        model, found = AutoModelForSequenceClassification.from_pretrained(
            name,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
        # transformers fills in at random whatever it does not find, which is right only for the head.
        lacking = [*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])]
        if new_head:
            lacking = [
                k for k in lacking if k.startswith(f"{model.base_model_prefix}.") and "pooler" not in k
            ]
        if lacking:
            raise ValueError(f"it has no weights of the right size for {min(lacking)}")
    return model.eval()


def load_trained(model: Path) -> tuple[Any, Windows]:
    """A model folder's classifier and tokenizer, once they are known to fit each other and the manifest."""
    manifest, classifier = Manifest.read(model), load_model(str(model))
    windows = Windows.load(model, manifest.max_length)
    config = classifier.config
    if config.num_labels != len(manifest.labels):
        odd = MANIFEST
    elif getattr(config, VOCABULARY, windows.digest) != windows.digest:
        odd = TOKENIZER
    else:
        return classifier, windows
    raise TruegainError(f"{model / odd} belongs to another model than {CONFIG} does. {REMEDY}")


def max_length(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model is given at once."""
    # RoBERTa's positions start after its padding id.
    unused = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(model.config, "max_position_embeddings", MAX_LENGTH) - unused
    return int(min(MAX_LENGTH, tokenizer.model_max_length, positions))


def tokenizer_files(tokenizer: Any) -> dict[str, str]:
    """The names and texts of a tokenizer's files, which take a twentieth of its memory."""
    config = {
        # A model's own tokenizer class would rebuild the normaliser on loading, and lose the spelling.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    }
    return {
        TOKENIZER: tokenizer.backend_tokenizer.to_str(),
        TOKENIZER_CONFIG: json.dumps(config, indent=2) + "\n",
    }


def save_model(model: Any, folder: Path) -> None:
    with silenced(logging):
        try:
            model.save_pretrained(folder)
        except SafetensorError as error:
            raise TruegainError(f"{folder} cannot be written ({error}). Free some disk space.") from None
    # safetensors leaves a file that only its owner may read, so no service could load it.
    for weights in folder.glob("*.safetensors"):
        shutil.copymode(folder / CONFIG, weights)


@contextmanager
def _loading(name: str, *, weights: bool = False) -> Iterator[None]:
    try:
        is_path = name.startswith(".") or Path(name).anchor or Path(name).exists()
        if is_path and not Path(name, CONFIG).exists():
            raise ValueError(f"it is no folder with a {CONFIG}")
        if is_linear(Path(name)) and weights:
            raise TruegainError(f"{name} is a linear head, and no encoder. Give the encoder that it names.")
        with silenced(logging):
            yield
    except (TruegainError, MemoryError):
        raise
    except Exception as error:  # A damaged file can fail anywhere in these libraries, with any error.
        if isinstance(error, RuntimeError) and out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        other = "Give the name or folder of a Hugging Face encoder whose weights are in safetensors format."
        remedy = REMEDY if Path(name, MANIFEST).exists() else other
        raise TruegainError(f"The model {name} cannot be loaded: {cause}. {remedy}") from None
