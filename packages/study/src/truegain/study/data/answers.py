"""A model's answers to human text: those of a given file, or those that a study buys from an LLM."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from truegain import synthgen
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE
from truegain.core.runtime.console import notice
from truegain.core.storage.fingerprints import fingerprint
from truegain.core.storage.jsonl import write_rows
from truegain.core.text.keys import match_key
from truegain.study.data.budget import Budget, cost_of
from truegain.study.data.folder import StudyFolder, stored_rows
from truegain.study.data.pool import SentenceKey, distinct, sentence_key

_ANSWER = ("prediction", "probabilities", "predicted_by")
_HELD_BACK: Final = ("screened", "barred")
"""The reasons for which a text is never sent."""


def is_answered(row: Row) -> bool:
    return bool(row.prediction or row.probabilities)


class Answers:
    """The answers in `rows`, which are those of the file `name`, checked against the split `corpus`."""

    def __init__(self, name: str, rows: Sequence[Row], corpus: Corpus) -> None:
        self.name, self._corpus = name, corpus
        self.stopped: str | None = None
        """Why rows that were wanted have not been asked for."""
        _require_independent(name, rows, corpus)
        self._shown = {sentence_key(row) for row in rows if row.model_split in ("train", "validation")}
        self._known: dict[SentenceKey, Row] = {}
        self._unanswered: dict[SentenceKey, Row] = {}
        for row in sorted(rows, key=is_answered, reverse=True):
            if row.origin == "original":
                self._known.setdefault(sentence_key(row), _with_own_names(row, corpus, name))

    @property
    def models(self) -> list[str]:
        return sorted({row.predicted_by for row in self._known.values() if row.predicted_by})

    @property
    def cost(self) -> float | None:
        """In USD, or None if it is not known."""
        return cost_of(Path(self.name))

    @property
    def shown(self) -> list[Row] | None:
        """The corpus's rows whose labels the model has seen. None if the file does not say.

        A labelling prompt shows rows of every class, and a classifier of ours has learned a whole split.
        """
        shown = [row for row in self._corpus.rows if sentence_key(row) in self._shown]
        classes = {each.label for each in self._corpus.sentences if each.row.split == "train"} - {None}
        whole = shown and classes <= {label for row in shown for label in row.counts}
        return shown if whole and not any(name.startswith("truegain-") for name in self.models) else None

    @property
    def texts(self) -> int:
        """How many distinct texts have an answer."""
        return sum(map(is_answered, self._known.values()))

    @property
    def coded_texts(self) -> int:
        """How many of the `texts` are coded ones of the corpus."""
        return len(self.to(distinct(row for row in self._corpus.rows if row.labelled)))

    def why_unanswered(self, row: Row) -> str | None:
        """Why it was held back, or what was wrong with the LLM's replies. None if nothing is recorded."""
        return getattr(self._unanswered.get(sentence_key(row)), "reason", None)

    def was_asked(self, row: Row) -> bool:
        return sentence_key(row) in self._known

    def to(self, rows: Sequence[Row]) -> list[Row]:
        """Those of `rows` that have an answer, each with it."""
        pairs = ((row, self._known.get(sentence_key(row))) for row in rows)
        return [
            row.replace(model_split=None, **{field: getattr(known, field) for field in _ANSWER})
            for row, known in pairs
            if known and is_answered(known)
        ]

    def buy(self, rows: Sequence[Row], part: str) -> None:
        """Get the answers that `rows` lack, if there is a model to ask. `part` names them, as in "test"."""


class BoughtAnswers(Answers):
    """An LLM's answers, kept in the study's folder with the rows that it could not answer or was shown.

    Each prompt has a journal of its own, so that answers outlast an edit that changes the examples. The
    `barred` rows are those of the pool that the settings bar by their ids.
    """

    def __init__(
        self, corpus: Corpus, folder: StudyFolder, settings: synthgen.Settings, barred: Sequence[Row]
    ) -> None:
        self._folder, self._budget, self._settings = folder, Budget(folder), settings
        self._barred = [Row(id=row.id, text=row.text) for row in barred]
        stem = re.sub(r"[^\w.]+", "-", "-".join(settings.chat_models))[-100:]
        self._path = folder.model_labelled / f"answers-{stem}.jsonl"
        described = sorted((label.name, label.description) for label in corpus.label_set.labels)
        self._classes = fingerprint(described)
        super().__init__(str(self._path), self._stored(), corpus)
        self._listing = folder.model_labelled / f"unanswered-{stem}.jsonl"
        self._unanswered = {sentence_key(row): row for row in stored_rows(self._listing) or ()}
        self.examples = synthgen.label_examples(corpus, settings=without_bars(settings, barred))
        prompt = fingerprint(
            corpus.label_set.model_dump(), corpus.language, [(row.text, row.counts) for row in self.examples]
        )
        self._replies = folder.model_labelled / f"replies-{stem}-{prompt[:8]}.jsonl"

    @property
    def cost(self) -> float | None:
        own = self._replies.name.rpartition("-")[0]
        paths = self._budget.purchases(self._folder.model_labelled)
        paths = [path for path in paths if path.name.rpartition("-")[0] == own]
        return None if not paths or any(map(self._budget.unjournalled, paths)) else cost_of(*paths)

    @property
    def shown(self) -> list[Row]:
        """The prompt's examples, and those of earlier runs."""
        keys = self._shown.union(map(sentence_key, self.examples))
        return [row for row in self._corpus.rows if sentence_key(row) in keys]

    def estimate(self, rows: Sequence[Row], *, key_needed: bool) -> "synthgen.CostEstimate":
        """What `buy` would take. It raises what `buy` would, and writes and sends nothing."""
        if not (lacking := self._lacking(rows)):
            return synthgen.CostEstimate("label", {}, 0.0)
        settings = self._budget.within_cap(self._settings, self._replies)
        return synthgen.estimate_labelling(
            [*lacking, *self._barred], self._corpus, self._replies, settings=settings, key_needed=key_needed
        )

    def buy(self, rows: Sequence[Row], part: str) -> None:
        if self.stopped or not (lacking := self._lacking(rows)):
            return
        settings = self._budget.within_cap(self._settings, self._replies)
        self._replies.unlink(missing_ok=True)
        with TemporaryDirectory() as scratch, self._budget.buying(self._replies):
            write_rows(source := Path(scratch, "rows.jsonl"), [*lacking, *self._barred])
            done = synthgen.label(source, self._corpus, self._replies, settings=settings)
        if done.pending:
            raise TruegainError("The rows to label are on order in a batch. Run the study again later.")
        self.stopped = done.stopped
        # A row that the LLM has failed at is kept without an answer, or every rerun would pay for more tries.
        self._keep(
            [*([] if done.stopped else lacking), *filter(is_answered, stored_rows(self._replies) or ())]
        )
        self._replies.unlink(missing_ok=True)
        self._list_unanswered(lacking, part)

    def _list_unanswered(self, asked: Sequence[Row], part: str) -> None:
        """Add to the study's own list, since synthgen's holds only the latest purchase, and say why."""
        failures, keys = synthgen.failures_path(self._replies), set(map(sentence_key, asked))
        new = {
            sentence_key(row): Row(text=row.text).replace(part=part, reason=getattr(row, "reason", None))
            for row in stored_rows(failures) or ()
            if sentence_key(row) in keys
        }
        self._unanswered = {key: row for key, row in self._unanswered.items() if key not in keys} | new
        if self._unanswered or self._listing.exists():
            write_rows(self._listing, self._unanswered.values())
        failures.unlink(missing_ok=True)
        reasons = Counter(map(self.why_unanswered, new.values()))

        def texts(count: int) -> str:
            return f"{count:,} {part} text{'s' * (count != 1)}"

        for objection in _HELD_BACK:
            if count := reasons.pop(objection, 0):
                notice(
                    f"Not sent to the LLM, and so without an answer: {texts(count)}. "
                    f"{synthgen.why_held_back(objection)} See {self._listing}."
                )
        if reasons:
            why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
            notice(
                f"The LLM gave no usable answer for {texts(reasons.total())} ({why}). See {self._listing}."
            )

    def _lacking(self, rows: Sequence[Row]) -> list[Row]:
        """The sentences that have not been asked for. Only their texts and splits leave the study."""
        lacking = distinct(row for row in rows if sentence_key(row) not in self._known)
        return [Row(text=row.text).replace(split=row.split) for row in lacking]

    def _keep(self, rows: Sequence[Row]) -> None:
        self._known |= {sentence_key(row): row.replace(model_split=None) for row in rows}
        for row in self.examples:
            known = self._known.get(sentence_key(row), Row(text=row.text))
            self._known[sentence_key(row)] = known.replace(model_split="train")
        write_rows(self._path, self._known.values())
        self._folder.remember(self._path, self._classes, {"rows": len(self._known)})

    def _stored(self) -> list[Row]:
        rows, record = stored_rows(self._path), self._folder.recorded(self._path)
        if rows is None or 0 < len(rows) < record.result.get("rows", 0):
            raise TruegainError(
                f"{self._path} is damaged or cut short. Move it out of the folder, and the answers that the "
                "journals beside it hold are restored at no cost."
            )
        if rows and record.inputs not in ("", self._classes):
            raise TruegainError(
                f"The classes or their descriptions have changed since {self._path} was bought. To buy new "
                "answers, move that file away. To use the old ones, give it with --model-labelled."
            )
        return rows


def without_bars(settings: synthgen.Settings, rows: Sequence[Row]) -> synthgen.Settings:
    """The settings without the bars on these `rows`, for a step that never meets them."""
    ids = {row.id for row in rows}
    return replace(settings, barred_rows=tuple(id_ for id_ in settings.barred_rows if id_ not in ids))


def _require_independent(name: str, rows: Sequence[Row], corpus: Corpus) -> None:
    """Refuse the answers of a model that knows the labels of held-out rows, since it could pass them on."""
    held_out = {match_key(row.text): row for row in corpus.rows if row.labelled and row.split != "train"}
    for row in rows:
        if row.synthetic_check == "failed":
            raise TruegainError(f"{name} comes from a model that learned synthetic rows. {FAILURE}")
        own = held_out.get(match_key(row.text))
        if own and (row.model_split == "train" or (row.model_split, own.split) == ("validation", "test")):
            raise TruegainError(
                f'{name} comes from a model that has seen the label of the {own.split} row "{own.id}" of '
                f"{corpus.name}, and its answers could pass that on. Have the texts labelled anew, by a "
                "model that knows only the training rows."
            )


def _with_own_names(row: Row, corpus: Corpus, name: str) -> Row:
    """The row with a prediction of the corpus's kind, and with the corpus's names for the classes."""
    said = [row.prediction] if isinstance(row.prediction, str) else row.prediction or []
    said = [corpus.label_set.resolve(label, place=name).name for label in said]
    shares, several = Counter[str](), corpus.kind == "multi"
    for label, share in (row.probabilities or {c: 1 if several else 1 / len(said) for c in said}).items():
        shares[corpus.label_set.resolve(label, place=name).name] += share  # type: ignore[assignment]
    if several and (shares or row.prediction is not None):
        every = {label: min(1.0, shares[label]) for label in corpus.label_set.names}
        likely = [label for label in every if every[label] >= 0.5]
        return row.replace(prediction=likely if row.prediction is None else said, probabilities=every)
    if not shares.total():
        return row.replace(prediction=None, probabilities=None)
    best = said[0] if len(said) == 1 else max(shares, key=shares.__getitem__)
    return row.replace(prediction=best, probabilities=dict(shares))
