"""Drawing a sample of unlabelled text for a model to answer."""

import random
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.reading import iter_rows
from truegain.core.runtime.console import notice
from truegain.core.text.keys import match_key


def sample_unlabelled(
    corpus: Corpus, files: Sequence[Path], *, limit: int, seed: int
) -> tuple[list[Row], int]:
    """A reservoir sample of the split corpus's unlabelled training rows and of files of any size.

    Returns at most `limit` distinct sentences that have no label in the corpus, and the number of rows that
    were left out as validation or test rows or as exact copies of them.
    """
    held = {match_key(row.text) for row in corpus.human if row.split != "train"}
    labelled = {match_key(row.text) for row in corpus.rows if row.labelled}
    spare = (row for row in corpus.rows if row.split == "train" and not row.labelled and row.weight)
    draw, sample = random.Random(seed), list[Row]()
    held_out = offered = 0
    for row in chain(spare, *map(iter_rows, files)):
        if row.split in ("validation", "test") or match_key(row.text) in held:
            held_out += 1
        elif row.text.strip() and match_key(row.text) not in labelled:
            offered += 1
            if len(sample) < limit:
                sample.append(row)
            elif (place := draw.randrange(offered)) < limit:
                sample[place] = row
    if offered > limit:
        notice(f"Using {limit:,} of {offered:,} unlabelled rows. --max-unlabelled sets the number.")
    return list({match_key(row.text): row for row in sample}.values()), held_out
