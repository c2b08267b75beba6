"""The names of a model folder's files, and reading those that need no PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truegain.classifier import ModelError
from truegain.classifier.manifest import MANIFEST, reading
from truegain.classifier.session import GRAPH, weights_file
from truegain.classifier.windows import TOKENIZER
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.storage.fingerprints import files_fingerprint

CARD = "README.md"
CONFIG = "config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
WEIGHTS = "model.safetensors"
# What a linear model has in place of `WEIGHTS`.
HEAD = "linear.npz"
RECORD = Path("training", "record.json")
SEEN = Path("training", "seen.npz")
VALIDATION = Path("training", "validation.jsonl")


@contextmanager
def model_errors() -> Iterator[None]:
    """Raise a `ModelError` as a `TruegainError`, which the classifier cannot since it does without core."""
    try:
        yield
    except ModelError as error:
        raise TruegainError(str(error)) from None


def is_linear(model: Path) -> bool:
    return (model / HEAD).is_file()


def has_weights(model: Path) -> bool:
    """Whether training wrote the folder. An exported copy has the graph alone."""
    return is_linear(model) or (model / WEIGHTS).is_file()


def model_fingerprint(model: Path, *, exported: bool = True) -> str:
    """A name that changes with anything that the answers of the export, or of the weights, depend on."""
    weights = [model / GRAPH, model / weights_file(GRAPH)] if exported else [model / WEIGHTS, model / HEAD]
    return files_fingerprint([model / MANIFEST, model / TOKENIZER, *filter(Path.is_file, weights)])


def validation_texts(model: Path) -> list[str]:
    with reading(model / VALIDATION), (model / VALIDATION).open(encoding="utf-8") as file:
        if not (texts := [Row.model_validate_json(line).text for line in file if line.strip()]):
            raise ValueError("it has no rows")
    return texts
