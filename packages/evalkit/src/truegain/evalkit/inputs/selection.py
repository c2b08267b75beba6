"""Which rows of a prediction file are scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from truegain.core.contract import Row, Split, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.evalkit.inputs.sampling import AUDIT, out_of_fold

_PREFERENCE: tuple[Split | None, ...] = ("test", None, "validation", "train")


@dataclass(frozen=True)
class ScoredRows:
    """The labelled rows of one split, and a sentence on each kind of row that was left out."""

    human: list[Row]
    synthetic: list[Row]
    notes: list[str]


def held_out_split(splits: Iterable[Split | None]) -> Split | None:
    """The split to judge on: test if there is one, else the unmarked rows, else validation."""
    marks = set(splits)
    return next(split for split in _PREFERENCE if split in marks)


def select(corpus: Corpus, split: Split | None = None) -> ScoredRows:
    """The rows to score: those of `split`, by default the test rows if the file marks any.

    A row that the model learned, or was chosen on, counts for that split, whichever the file claims.
    A row that was picked for doubt or rarity is no test row.
    """
    rows = _as_the_model_met_them(corpus.rows)
    labelled = [row for row in rows if row.labelled]
    if not labelled:
        raise TruegainError(
            f'{corpus.name} has no gold labels. Each row needs "label", "labels" or "votes" beside its '
            '"prediction". To name another column, use `corpus import --label-column`.'
        )
    picked = sum(row.purposive for row in labelled) if split in ("test", None) else 0
    if picked:
        if picked == len(labelled):
            raise TruegainError(
                f"{corpus.name} has only rows that were picked for doubt or rarity, which are unlike the "
                f"corpus. {AUDIT}"
            )
        rest = select(replace(corpus, rows=[r for r in corpus.rows if not r.purposive]), split)
        note = f"{corpus.name}: rows that were picked for doubt or rarity are left out ({picked:,})."
        return replace(rest, notes=[*rest.notes, note])
    moved = sum(given.split == "test" != row.split for given, row in zip(corpus.rows, rows, strict=True))
    if split is None:
        split = held_out_split({r.split for r in rows if r.origin == "original"} or {r.split for r in rows})
        _require_unlearned(corpus, labelled, split)
    # Beside training rows, a synthetic row with no split is one of them. Beside test rows alone it is not.
    alone = all(row.split in (split, "test", None) for row in rows)
    marks = {split or "test", None} if alone else {split or "test"}
    human = [row for row in labelled if row.origin == "original" and row.split == split]
    synthetic = [row for row in labelled if row.origin == "synthetic" and row.split in marks]
    which = f"{split} rows" if split else "rows that name no split"
    if not human and not synthetic:
        raise TruegainError(f"{corpus.name} has no labelled {which}. Choose other rows with --split.")

    notes = [SAMPLE_NOTE] if from_sample(human) else []
    if moved:
        notes.append(
            f"{corpus.name}: {moved:,} rows are marked as test rows, but the model was trained or validated "
            "on them, on a near copy or on their group. They do not count as test rows."
        )
    if others := len(labelled) - len(human) - len(synthetic):
        notes.append(f"{corpus.name}: only the {which} are scored; {others:,} others are left out.")
    if split in ("train", "validation"):
        notes.append(f"{corpus.name}: these are {which}, which flatter a model fitted or chosen on them.")
    # `synthgen label` keeps the rows that it did not send or got no answer for.
    if any(row.predicted_by for row in human) and (unanswered := sum(not _answered(row) for row in human)):
        human = list(filter(_answered, human))
        notes.append(
            f"{corpus.name}: the model gave no answer for {unanswered:,} of these rows, which are left out. "
            "If they are harder than the others, the figures flatter it."
        )
    if unlabelled := len(corpus.rows) - len(labelled):
        notes.append(f"{corpus.name}: rows without a gold label are left out ({unlabelled:,}).")
    return ScoredRows(human, synthetic, notes)


def synthetic_check(*runs: Corpus) -> SyntheticCheck | None:
    """The worst that these prediction files say of the untraced synthetic rows that their models learned."""
    marks = {row.synthetic_check for run in runs for row in run.rows}
    return "failed" if "failed" in marks else "untraced" if "untraced" in marks else None


def failure_notes(*runs: Corpus) -> list[str]:
    """A note for each file whose model learned rows that failed the test of independence."""
    return [f"{run.name}: {FAILURE} {REMEDY}" for run in runs if synthetic_check(run) == "failed"]


def _answered(row: Row) -> bool:
    return row.prediction is not None or row.probabilities is not None


def _as_the_model_met_them(rows: Sequence[Row]) -> list[Row]:
    """The rows, with `model_split` as their split. The model's test rows count if the file marks none."""
    marks_test = any(row.split == "test" for row in rows)

    def met(row: Row) -> Row:
        if out_of_fold(row) and row.origin == "original":
            return row.replace(split="test")
        kept = row.model_split in (None, row.split) or row.split == "train"
        if kept or (row.model_split == "test" and (marks_test or row.split)):
            return row
        return row.replace(split=row.model_split)

    return list(map(met, rows))


def _require_unlearned(corpus: Corpus, labelled: Sequence[Row], split: Split | None) -> None:
    """Refuse to fall back on rows that the model met, unless the file itself calls them validation rows."""
    claimed = held_out_split(row.split for row in corpus.human or corpus.rows)
    met = any(row.split == split and row.model_split in ("train", "validation") for row in labelled)
    if (met and not split == claimed == "validation") or (claimed == "test" != split):
        raise TruegainError(
            f"{corpus.name} has no test rows that are new to the model: it was trained or validated on them, "
            'on near copies or on their groups, as "model_split" says. Predict the whole corpus that it '
            "was trained on, or other labelled text. A refitted model has no test rows: its card gives the "
            "score that it inherits. For a study's folds, use folds/gold.jsonl. --split train or --split "
            "validation takes the rows anyway, but gives figures that must not be reported."
        )
