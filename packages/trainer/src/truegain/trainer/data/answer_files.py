"""Reading the files that `--model-labelled` names, and teaching their answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.reading import iter_rows
from truegain.core.text.keys import match_key
from truegain.trainer.data.model_labels import sentence_key, with_model_labels
from truegain.trainer.data.selection import TrainingData, source_of
from truegain.trainer.folder.seen import Seen

AnswerFile = Corpus | Path | str

# For a sentence that people have labelled too, their share of the target.
CODERS_SHARE = 0.5
# Probabilities that lack no more than this of 1 were rounded.
_ROUNDING = 0.02
_REMEDY = "Give a file that `synthgen label` or `trainer predict` wrote."


def with_answer_files(data: TrainingData, files: Sequence[AnswerFile], corpus: Corpus) -> TrainingData:
    """Teach the answers in `files` as well. `corpus` is the split corpus that `data` came from."""
    names = [file.name if isinstance(file, Corpus) else str(file) for file in files]
    rows, dropped = list[Row](), Counter[str]()
    for file, name in zip(files, names, strict=True):
        given = file.rows if isinstance(file, Corpus) else iter_rows(Path(file))
        usable, reasons = _usable(given, name, corpus, multi_label=data.multi_label)
        rows += usable
        dropped += reasons
    taught = with_model_labels(data, rows, corpus, own_share=CODERS_SHARE)
    if (taught.targets.shape, taught.answers.combined) == (data.targets.shape, 0) and not any(
        row.origin == "synthetic" for row in rows
    ):
        raise TruegainError(
            f"{', '.join(names)}: every answer is to a validation or test row of {corpus.name}, or to a row "
            "that would leak one. Have other texts labelled."
        )
    answered = set(map(sentence_key, rows))
    dropped["unlabelled"] -= sum(
        not row.labelled and sentence_key(row) in answered for row in corpus.training
    )
    dropped.update(taught.dropped)
    seen = taught.seen
    for check in {row.synthetic_check for row in rows}:
        seen = seen.after(Seen({}, check))
    answers = replace(taught.answers, sources=list(map(source_of, names)))
    return replace(taught, dropped=dict(+dropped), seen=seen, answers=answers)


def _usable(
    given: Iterable[Row], name: str, corpus: Corpus, *, multi_label: bool
) -> tuple[list[Row], Counter[str]]:
    """The rows that may be taught, without their own labels, and how many others there are, by reason."""
    own = {match_key(row.text): row for row in sorted(corpus.human, key=_precedence)}
    spelled = cache(lambda label: _own_name(label, corpus.label_set, name))
    rows, dropped = list[Row](), Counter[str]()
    for row in given:
        known = own.get(match_key(row.text))
        if known and known.split != "train":
            _require_unlearned(row, known, name, corpus.name)
        if row.probabilities is None and row.prediction is None:
            dropped["unanswered"] += 1
        elif (known or row).split in ("validation", "test"):
            dropped["held out"] += 1
        elif not row.weight or (known and not known.weight):
            dropped["weightless"] += 1
        else:
            answer = defaultdict[str, float](float)
            for label, probability in _probabilities(row).items():
                answer[spelled(label)] += probability
            if not row.text.strip() or not (multi_label or any(answer.values())):
                dropped["unanswered"] += 1
                continue
            whole = answer if multi_label else _completed(answer, corpus.label_set.names)
            rows.append(row.replace(label=None, labels=None, votes=None, probabilities=dict(whole)))
    if not rows and dropped.total() == dropped["unanswered"]:
        raise TruegainError(f'{name} has no row with "probabilities" or a "prediction". {_REMEDY}')
    return rows, dropped


def _precedence(row: Row) -> tuple[bool, bool, float]:
    """Of the corpus's rows with one text, the last in this order decides what becomes of an answer to it."""
    return row.split != "train", row.split == "test", row.weight


def _require_unlearned(answer: Row, held_out: Row, name: str, corpus: str) -> None:
    if answer.model_split == "train" and held_out.labelled:
        raise TruegainError(
            f'{name} comes from a model that has learned the {held_out.split} row "{held_out.id}" of '
            f"{corpus}, and its answers could pass that on. Predict with a model of this corpus's split."
        )


def _own_name(label: str, label_set: LabelSet, name: str) -> str:
    return label_set.resolve(label, place=name).name


def _probabilities(row: Row) -> dict[str, float]:
    """A prediction without probabilities is taken as certain."""
    chosen = [row.prediction] if isinstance(row.prediction, str) else row.prediction or []
    return row.probabilities or dict.fromkeys(chosen, 1.0)


def _completed(answer: dict[str, float], labels: Sequence[str]) -> dict[str, float]:
    """What the named labels leave of the probability is shared among the others."""
    others, rest = [label for label in labels if label not in answer], 1 - sum(answer.values())
    return dict(answer) | ({label: rest / len(others) for label in others} if rest > _ROUNDING else {})
