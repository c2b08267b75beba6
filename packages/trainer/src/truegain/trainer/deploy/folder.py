"""Opening a model folder from a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from truegain.classifier import ModelError
from truegain.classifier.manifest import MANIFEST
from truegain.classifier.network import GRAPH, weights_file
from truegain.classifier.windows import TOKENIZER
from truegain.core.errors import TruegainError
from truegain.core.fingerprints import files_fingerprint


@contextmanager
def model_errors() -> Iterator[None]:
    """Show the classifier's errors as our own, which it cannot raise since it stands alone."""
    try:
        yield
    except ModelError as error:
        raise TruegainError(str(error)) from None


def model_digest(model: Path) -> str:
    """A name that changes with anything that an exported model's answers depend on."""
    graph = filter(Path.is_file, [model / GRAPH, model / weights_file(GRAPH)])
    return files_fingerprint([model / MANIFEST, model / TOKENIZER, *graph])
