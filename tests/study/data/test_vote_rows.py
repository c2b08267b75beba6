from collections import Counter

from truegain.core.contract import Row
from truegain.study.data.vote_rows import draw_variant, split_by_row, votes_as_rows


def test_votes_become_rows_that_are_split_and_balanced_as_in_the_paper(voted, written):
    parts = split_by_row(
        [*votes_as_rows(voted.rows), *(r.replace(origin="synthetic") for r in written.rows)], 0
    )
    train = parts["train"]
    # Hope has 4 × 80 + 30 votes, of which 350 − 2 × 52 train. Fear has 210, and 56 synthetic rows.
    assert Counter(row.label for row in draw_variant(train, "1", "no emotion", 0)[0])["anger"] == 246
    drawn, short = draw_variant(train, "2b", "no emotion", 0)
    sizes = Counter((row.label, row.origin) for row in drawn)
    assert (sizes["no emotion", "original"], sizes["fear", "synthetic"]) == (492, 36)
    # Joy has 140 + 56.
    assert short == 50
    assert len({row.id for rows in parts.values() for row in rows}) == 5 * len(voted.rows) + 160


def test_rows_picked_as_rare_only_train_in_the_split_by_row():
    rows = [
        Row(id=str(n), text="Pfui.", label="disgust", picked="rare" if n % 2 else None) for n in range(40)
    ]
    picked = {name: sum(row.purposive for row in part) for name, part in split_by_row(rows, 0).items()}
    assert picked == {"train": 20, "validation": 0, "test": 0}
