"""What a student is taught: training sentences and unlabelled text, with the teacher's answers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Manifest
from truegain.core.console import notice
from truegain.core.contract import Origin, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.leaks import HeldOut
from truegain.core.project import Project
from truegain.core.reading import iter_rows
from truegain.core.text import match_key
from truegain.trainer.folder import VALIDATION, validation_texts
from truegain.trainer.record import Training
from truegain.trainer.seen import Seen
from truegain.trainer.selection import Selection, select
from truegain.trainer.settings import Settings

# For a sentence of the corpus, the coders' share of the target. The rest is the teacher's.
_CODERS_SHARE = 0.5


@dataclass(frozen=True)
class Lessons:
    corpus: Corpus
    labelled: Selection
    unlabelled: list[Row]
    held_out: int
    """How many unlabelled rows were left out because they would leak a validation or test sentence."""

    @classmethod
    def of(
        cls, corpus: Corpus, files: Sequence[Path], *, multi_label: bool, limit: int, seed: int
    ) -> "Lessons":
        """With a uniform sample of at most `limit` unlabelled sentences, from files of any size."""
        corpus = corpus.split(need_validation=True)
        labelled = select(corpus, None, Settings(multi_label=multi_label))
        guard, known = HeldOut(corpus.rows), set(map(match_key, labelled.texts))
        draw = random.Random(seed)
        sample: list[Row] = []
        held_out = offered = 0
        spare = (row for row in corpus.rows if row.split == "train" and not row.labelled and row.weight)
        for rows in (spare, *map(iter_rows, files)):
            for row in rows:
                if row.split in ("validation", "test") or match_key(row.text) in guard.keys:
                    held_out += 1
                elif row.text.strip() and match_key(row.text) not in known:
                    offered += 1
                    if len(sample) < limit:
                        sample.append(row)
                    elif (place := draw.randrange(offered)) < limit:
                        sample[place] = row
        if offered > limit:
            notice(f"Using {limit:,} of {offered:,} unlabelled rows. --max-unlabelled sets the number.")
        sample = list({match_key(row.text): row for row in sample}.values())
        clean = [row for row, leak in zip(sample, guard.leaks(sample), strict=True) if not leak]
        return cls(corpus, labelled, clean, held_out + len(sample) - len(clean))

    @property
    def texts(self) -> list[str]:
        """The sentences to teach, in the corpus's spelling."""
        texts = [*self.labelled.texts, *(row.text for row in self.unlabelled)]
        return list(map(self.corpus.spelling.apply, texts))

    def answered(self, probabilities: NDArray[np.floating]) -> Corpus:
        """A corpus to train on, whose votes come from the teacher's `probabilities` for `texts`."""
        data, count = self.labelled, len(self.labelled.texts)
        targets = probabilities.copy()
        targets[:count] += _CODERS_SHARE * (data.targets.toarray() - targets[:count])
        origins: list[Origin] = ["synthetic" if made else "original" for made in data.synthetic]
        origins += [row.origin for row in self.unlabelled]
        weights = (data.weights / data.weights.mean()).tolist() + [1.0] * len(self.unlabelled)
        votes = (dict(zip(data.labels, target, strict=True)) for target in targets.clip(0, 1).tolist())
        rows = [
            Row(text=text, votes=shares, coders=1, origin=origin, weight=weight, split="train")
            for text, shares, origin, weight in zip(self.texts, votes, origins, weights, strict=True)
        ]
        # Test rows come along so that training can leave out the synthetic rows that nearly copy one.
        held_out = [row for row in self.corpus.human if row.split != "train"]
        return replace(self.corpus, rows=rows + held_out)


def teachers_corpus(teacher: Path, manifest: Manifest, data: Path | None, labels: LabelSet | None) -> Corpus:
    """The corpus that the teacher was trained on, with its labels in the teacher's order."""
    path = data or _recorded_corpus(teacher) or Project.load().corpus
    if path is None:
        raise TruegainError(f"The corpus that {teacher} was trained on cannot be found. Give it with --data.")
    corpus = Corpus.load(path, label_set=labels)
    defined = {label.name: label for label in corpus.label_set.labels}
    if defined.keys() != set(manifest.labels) or (corpus.kind == "multi" and not manifest.multi_label):
        raise TruegainError(
            f"{path} has other labels than {teacher} ({', '.join(manifest.labels)}). "
            "Give the corpus that it was trained on with --data, and its label set with --labels."
        )
    ordered = corpus.label_set.model_copy(update={"labels": [defined[name] for name in manifest.labels]})
    corpus = replace(corpus, label_set=ordered).split(need_validation=True)
    held = [row for row in corpus.human if row.split == "validation" and row.labelled]
    if (teacher / VALIDATION).is_file():
        differ = {match_key(row.text) for row in held} != set(map(match_key, validation_texts(teacher)))
    else:
        differ = (seen := Seen.read(teacher)) is not None and "train" in seen.splits(held)
    if differ:
        raise TruegainError(
            f"{path} has other validation sentences than {teacher} had, so held-out sentences could "
            "reach the student. Give the corpus as it was then with --data, or train the teacher again."
        )
    return corpus


def _recorded_corpus(teacher: Path) -> Path | None:
    run = Training.read(teacher)
    return Path(run.corpus) if run and Path(run.corpus).is_file() else None
