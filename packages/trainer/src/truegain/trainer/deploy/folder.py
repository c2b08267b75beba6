"""Opening a model folder from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

from truegain.classifier import ModelError
from truegain.core.errors import TruegainError


@contextmanager
def model_errors() -> Iterator[None]:
    """Show the classifier's errors as our own, which it cannot raise since it stands alone."""
    try:
        yield
    except ModelError as error:
        raise TruegainError(str(error)) from None
