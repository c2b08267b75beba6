"""The name of the mean of several models, by which its answers are matched with theirs."""

from collections.abc import Iterable

from truegain.core.storage.fingerprints import fingerprint

_PREFIX = "mean-of-"


def mean_name(models: Iterable[str]) -> str:
    """What `predicted_by` calls the mean of the models with these names, in any order."""
    names = sorted(set(models))
    return f"{_PREFIX}{len(names)}-{fingerprint(names)[:8]}"


def is_mean(model: str) -> bool:
    return model.startswith(_PREFIX)
