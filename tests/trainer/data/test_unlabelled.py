from pathlib import Path

from truegain.core.contract import Row
from truegain.core.storage.jsonl import write_rows
from truegain.trainer.data.unlabelled import sample_unlabelled

NEW = [f"Dieser Antrag hat {number} Fehler." for number in range(40)]


def drawn(corpus, rows, limit=1000):
    write_rows(Path("more.jsonl"), rows)
    sample, held_out = sample_unlabelled(corpus.split(), [Path("more.jsonl")], limit=limit, seed=0)
    return [row.text for row in sample], held_out


def test_no_sentence_of_the_corpus_is_drawn_in_any_spelling(sample):
    rows = sample.split().rows
    test, validation, train = (next(r for r in rows if r.split == s) for s in ("test", "validation", "train"))
    offered = [
        Row(text=test.text.upper()),
        Row(text=validation.text.rstrip(".!?") + " …"),
        Row(text="Anderswo zurückgehalten.", split="test"),
        *(Row(text=text) for text in (train.text, " ", NEW[0], NEW[0].lower())),
    ]
    assert drawn(sample, offered) == ([NEW[0].lower()], 3)


def test_a_large_file_is_sampled_from_end_to_end(sample):
    places = list(map(NEW.index, drawn(sample, [Row(text=text) for text in NEW], limit=10)[0]))
    assert len(places) == 10
    assert min(places) < 20 < max(places)
