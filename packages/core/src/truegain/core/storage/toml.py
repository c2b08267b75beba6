"""Reading a settings file into the model that checks it."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from truegain.core.errors import TruegainError, explain

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model]) -> Model:
    """The file's content as `model`, or an error that names the file and the setting."""
    try:
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TruegainError(f"{path} is not valid UTF-8 TOML: {error}.") from None
    except ValidationError as error:
        raise TruegainError(f"{path}: {explain(error)}.") from None
