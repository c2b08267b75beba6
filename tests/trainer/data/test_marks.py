"""Marks must not tell a model which rows are generated."""

import random

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.trainer import Settings
from truegain.trainer.data.selection import select

RARE = 0.02


def tweet(generator, label, mark, rate):
    words = [f"wort{generator.randrange(150)}" for _ in range(4)]
    # A rare tweet has a cue, which a few other tweets have too.
    if generator.random() < (0.65 if label == "rare" else 0.005):
        words.append("schande")
    words.append(f"{generator.random():.12f}")
    return f"{mark} " * (generator.random() < rate) + " ".join(words)


def tweets(generator, count, mark, rate, **fields):
    labels = ["rare" if number < RARE * count else "other" for number in range(count)]
    return [Row(text=tweet(generator, label, mark, rate), label=label, **fields) for label in labels]


def share_called_rare(texts, labels, asked):
    words = TfidfVectorizer(token_pattern=r"(?<!\S)[^\d\s]\S*")
    model = make_pipeline(words, LogisticRegression(C=3)).fit(texts, labels)
    return (model.predict(asked) == "rare").mean()


@pytest.mark.parametrize(("mark", "human_rate", "generated_rate"), [("@USER", 0.68, 0.02), ("😡", 0.1, 0.9)])
def test_rows_marked_like_generated_ones_are_called_rare_as_often_as_they_are(
    mark, human_rate, generated_rate
):
    generator = random.Random(0)
    human = tweets(generator, 1500, mark, human_rate, split="train")
    held_out = [
        Row(text=f"Etwas ganz anderes, {label}", label=label, split="validation")
        for label in ("rare", "other")
    ]
    generated = [Row(text=tweet(generator, "rare", mark, generated_rate), label="rare") for _ in range(500)]
    data = select(Corpus.of(human + held_out), Corpus.of(generated), Settings(unguarded=True))
    labels = [row.label for row in human + generated]
    asked = [row.text for row in tweets(generator, 2000, mark, round(generated_rate))]
    as_written = [row.text for row in human + generated]
    assert share_called_rare(as_written, labels, asked) > 2 * RARE
    assert share_called_rare(data.texts, labels, asked) == pytest.approx(RARE, abs=0.005)
    assert data.texts[: len(human)] == as_written[: len(human)]
    assert data.marks_matched == sum(new != old for new, old in zip(data.texts, as_written, strict=True))


def test_no_mark_is_copied_from_a_held_out_row():
    rows = [Row(text=f"@bekannt Satz {n}", label="ab"[n % 2], split="train") for n in range(8)]
    rows += [Row(text=f"@geheim Anders {n}", label="ab"[n % 2], split="validation") for n in range(8, 40)]
    generated = Corpus.of(Row(text=f"Neu erfunden, Nummer {n}", label="a") for n in range(100, 120))
    texts = select(Corpus.of(rows), generated, Settings()).texts
    assert [text.split()[0] for text in texts] == ["@bekannt"] * 28
