"""A study's pool: uncoded text, less what must not be trained on, and the rows that are picked from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from truegain import trainer
from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.groups import group_values
from truegain.core.pick import pick
from truegain.core.reading import iter_rows
from truegain.core.rows.frame import from_rows
from truegain.core.runtime.console import notice
from truegain.core.text.keys import match_key, signs
from truegain.study.data.allocation import LEAKS

RowFile = Corpus | Path | str
SentenceKey = tuple[str, str]

CODED = "a training row of the corpus"


def sentence_key(row: Row) -> SentenceKey:
    """What the rows of one sentence share."""
    return match_key(row.text), signs(row.text)


def distinct(rows: Iterable[Row]) -> list[Row]:
    """The first row of each sentence."""
    first: dict[SentenceKey, Row] = {}
    for row in rows:
        first.setdefault(sentence_key(row), row)
    return list(first.values())


def bare(row: Row) -> Row:
    """The row's text with what says where it may be used: no label, answer or column of the user's."""
    fields = {"id": row.id or derived_id(row.text), "split": row.split, "group": row.group}
    return Row(text=row.text, weight=row.weight).replace(**fields)


def read_rows(file: RowFile) -> tuple[str, list[Row]]:
    """The name and the rows of a file that need not have labels."""
    if isinstance(file, Corpus):
        return file.name, file.rows
    return str(file), list(iter_rows(Path(file)))


@dataclass(frozen=True)
class Pool:
    name: str
    rows: list[Row]
    """Distinct sentences that may be trained on, as `bare` rows."""
    dropped: dict[str, int]
    """The other rows, by reason."""

    @classmethod
    def of(cls, name: str, offered: Sequence[Row], corpus: Corpus) -> "Pool":
        """Keep the rows that are new to the split `corpus`, and that its leak check lets through."""
        dropped = Counter({"without text": sum(not row.text.strip() for row in offered)})
        dropped["synthetic"] = sum(row.origin == "synthetic" for row in offered if row.text.strip())
        offered = [row for row in offered if row.origin == "original" and row.text.strip()]
        groups = group_values(from_rows(offered), like=corpus.frame).to_list() if offered else []
        rows = [bare(row).replace(group=group) for row, group in zip(offered, groups, strict=True)]
        routes = corpus.guard.audit(rows).routes if rows else []
        # One copy of a sentence may name a group or a split that the other does not.
        barred = {sentence_key(row): CODED for row in corpus.training if row.labelled or not row.weight}
        for row, route in zip(rows, routes, strict=True):
            if route:
                barred[sentence_key(row)] = LEAKS.get(route, "a copy of a validation or test row")
            elif row.split in ("validation", "test"):
                barred.setdefault(sentence_key(row), "marked as a validation or test row")
            elif not row.weight:
                barred.setdefault(sentence_key(row), "of weight 0")
        reasons = [barred.get(sentence_key(row)) for row in rows]
        usable = [row.replace(split=None) for row, why in zip(rows, reasons, strict=True) if not why]
        dropped.update(filter(None, reasons))
        dropped["a repeat of another row"] = len(usable) - len(usable := distinct(usable))
        for reason, count in (+dropped).items():
            notice(f"{name}: left out {count:,} rows, each {reason}.")
        return cls(name, usable, dict(+dropped))

    def picked(self, corpus: Corpus, n: int, earlier: Sequence[Row], seed: int) -> list[Row]:
        """Up to `n` rows: those that were picked `earlier`, and then the likeliest of the small classes.

        TF-IDF judges them, so that the rows and their cost are known before any encoder is trained.
        """
        left = {sentence_key(row): row for row in self.rows}
        kept = [row for each in earlier if (row := left.pop(sentence_key(each), None))][:n]
        if len(self.rows) <= n:
            return self.rows
        if len(kept) == n:
            return kept
        notice(f"Picking {n - len(kept):,} of the {len(left):,} rows of {self.name} for the small classes.")
        rows = list(left.values())
        numbered = [Row(id=str(number), text=row.text) for number, row in enumerate(rows)]
        predicted = Corpus(trainer.fit_tfidf(corpus)(numbered), corpus.label_set, self.name)
        picks = pick(predicted, n - len(kept), purpose="rare", coded=corpus, seed=seed)
        return kept + [rows[int(row.id)] for row in picks.rows]

    def require_rows(self) -> None:
        if not self.rows:
            found = "; ".join(f"{count:,} rows, each {reason}" for reason, count in self.dropped.items())
            raise TruegainError(
                f"{self.name} has no new text to learn from ({found or 'it has no rows'}). "
                "Give a file of text that is not in the corpus."
            )
