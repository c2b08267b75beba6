"""A study's split, when its folder has one already."""

from pathlib import Path

import pytest

from tests.study.conftest import DAMAGE, split_in
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows


def test_after_an_edit_every_sentence_keeps_the_split_that_it_had_in_the_folder(finished, human):
    rows = [row.replace(split=None) for row in human.rows]
    edited = Corpus.of([row.replace(label="fear") if n % 20 == 0 else row for n, row in enumerate(rows)])
    before = [row.split for row in human.rows]

    assert [row.split for row in split_in("new", edited).rows] != before
    assert [row.split for row in split_in(finished, edited).rows] == before


@pytest.mark.parametrize("how", sorted(DAMAGE.keys() - {"missing"}))
def test_a_damaged_split_that_cannot_be_made_again_is_not_silently_redrawn(started, how):
    DAMAGE[how](Path("study/split.jsonl"))
    with pytest.raises(TruegainError, match="Restore it, or delete it"):
        split_in("study", started)

    Path("study/split.jsonl").unlink()
    assert split_in("study", started).rows == started.split().rows


def released_with(rows):
    """The corpus of a folder that version 0.1 split like this."""
    released = Corpus.of(rows)
    write_rows(Path("study/split.jsonl"), released.rows)
    Path("study/study.json").write_text('{"format": 1, "protocol": "true", "keyless": false, "steps": {}}')
    return Corpus.of(row.replace(split=None) for row in released.rows)


def test_a_released_folder_keeps_a_split_that_parts_near_copies_and_documents(human):
    reposts = [row.replace(id="", text=f"{row.text} #1234", split="train") for row in human.rows[::20]]
    rows = [row.replace(doc_id=number // 2) for number, row in enumerate([*human.rows, *reposts])]

    kept = split_in("study", released_with(rows))
    assert all(row.group for row in kept.rows)
    assert [row.split for row in kept.rows] == [row.split for row in rows]


def test_a_released_split_that_parts_every_document_is_refused_with_the_remedy(human):
    corpus = released_with([row.replace(doc_id=number % 30) for number, row in enumerate(human.rows)])
    with pytest.raises(TruegainError, match=r"Delete \S+study.split\.jsonl"):
        split_in("study", corpus)

    Path("study/split.jsonl").unlink()
    assert len({(row.group, row.split) for row in split_in("study", corpus).rows}) == 30
