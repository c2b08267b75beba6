"""What a model that was trained on human rows makes of the synthetic ones."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from truegain.classifier import Manifest
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer.inference import read_manifest
from truegain.trainer.methods import Method
from truegain.trainer.pretrained import WEIGHTS
from truegain.trainer.seen import Seen
from truegain.trainer.selection import Selection

# The share of a relabelled row's target that stays its own label. A teacher knows rare classes least.
_OWN_LABEL = 0.4


def require_teacher(model: Path, corpus: Corpus, data: Selection) -> None:
    """Refuse a teacher of other classes, or one that could pass held-out rows on to its student."""
    manifest, seen = read_manifest(model), Seen.read(model)
    if (manifest.labels, manifest.multi_label) != (data.labels, data.multi_label):
        raise TruegainError(f"The teacher {model} has other labels than {corpus.name}. Leave it out.")
    if seen is None or not (model / WEIGHTS).is_file():
        raise TruegainError(f"{model} has no record of its training. Give a folder of `trainer train`.")
    held_out = [row for row in corpus.split(need_validation=True).human if row.split != "train"]
    for row, split in zip(held_out, seen.splits(held_out), strict=True):
        if split == "train" or (split == "validation" and row.split == "test"):
            raise TruegainError(
                f'The teacher {model} has learned from the {row.split} row "{row.id}". Leave it out.'
            )


def with_verdicts(data: Selection, logits: NDArray[np.floating], teacher: Manifest, how: Method) -> Selection:
    """The selection, with its synthetic sentences relabelled or filtered by the teacher's `logits`."""
    own = data.targets[data.synthetic].toarray()
    if how.teacher == "relabels":
        blended = _OWN_LABEL * own + (1 - _OWN_LABEL) * teacher.probabilities(logits)
        stacked = vstack([data.targets[~data.synthetic], csr_array(blended.astype(np.float32))], format="csr")
        return replace(data, targets=stacked[np.argsort(np.argsort(data.synthetic, kind="stable"))])
    chosen = teacher.decide(logits)
    kept = ~data.synthetic
    # A teacher cannot judge a label that it was never taught.
    unknown = data.targets[~data.synthetic].sum(axis=0) == 0
    kept[data.synthetic] = ((chosen | unknown) & (own > 0)).any(axis=1) | ~(chosen | (own > 0)).any(axis=1)
    return replace(
        data,
        texts=list(compress(data.texts, kept)),
        targets=data.targets[kept],
        weights=data.weights[kept],
        repeats=data.repeats[kept],
        synthetic=data.synthetic[kept],
        dropped=data.dropped | ({} if kept.all() else {"doubted": int((~kept).sum())}),
    )
