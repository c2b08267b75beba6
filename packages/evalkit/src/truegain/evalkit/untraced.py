"""What predictions say of the synthetic rows without provenance that their model learned."""

from collections.abc import Sequence

from truegain.core.contract import SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.leaks import REMEDY

FAILURE = (
    "the synthetic rows failed the test of independence. They lie nearer to held-out rows than independent "
    "text would, so the model may have learned the answers"
)


def synthetic_check(runs: Sequence[Corpus]) -> SyntheticCheck | None:
    """The worst mark on any row of these prediction files."""
    marks = {row.synthetic_check for run in runs for row in run.rows}
    return "failed" if "failed" in marks else "untraced" if "untraced" in marks else None


def failure_notes(runs: Sequence[Corpus]) -> list[str]:
    """A note for each file whose model learned rows that failed the test."""
    failed = [run.name for run in runs if synthetic_check([run]) == "failed"]
    return [
        f"{name}: this model's scores are too high to trust, since {FAILURE}. {REMEDY}" for name in failed
    ]
