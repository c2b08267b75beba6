"""The ways to use synthetic rows, and the controls' weights."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_sample_weight

from tests.trainer.corpora import PEOPLE, TIMES, WORDS, easy, easy_rows
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.trainer import METHODS, Settings, predict_with_weights, train
from truegain.trainer.cli import app
from truegain.trainer.data.batches import staged_batches
from truegain.trainer.data.selection import select
from truegain.trainer.loop.steps import Loop
from truegain.trainer.model.adversary import Adversary

TEXTS = [f"Wir haben heute {word}." for word in WORDS.values()]


def written(word, label):
    return [Row(text=f"{who} {when} haben {word}!", label=label) for who in PEOPLE for when in TIMES]


def generated(*rows, corpus=None):
    return Corpus.of(rows, label_set=(corpus or easy()).label_set)


def answers(model, texts=TEXTS):
    return [row.prediction for row in predict_with_weights(model, [Row(text=text) for text in texts])]


@pytest.fixture(scope="module")
def teacher(quick, tmp_path_factory):
    return train(easy(), tmp_path_factory.mktemp("teacher") / "model", settings=quick, export=False).model


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_and_its_card_names_it(quick, teacher, method):
    run = train(
        easy(),
        "m",
        synthetic=generated(*written("Hoffnung", "mut")),
        settings=replace(quick, method=method, steps=60, learning_rate=4e-3),
        teacher=teacher if METHODS[method].teacher else None,
        export=False,
    )
    assert answers(run.model) == list(WORDS)
    assert f"| Method | {method} |" in Path("m/README.md").read_text(encoding="utf-8")


@given(st.integers(2, 40), st.integers(1, 9), st.integers(0, 12), st.integers(0, 20))
def test_the_second_stage_has_its_own_examples_and_can_be_entered_at_any_step(count, size, switch, start):
    lengths, late = np.arange(count) % 7, np.arange(0, count, 2)

    def batches(first):
        every = staged_batches(lengths, late, size, switch=switch, seed=3, start=first)
        return [batch.tolist() for batch in islice(every, 60 - first)]

    assert batches(start) == batches(0)[start:]
    assert set(np.concatenate(batches(switch))) == set(late)
    if switch * size >= count:
        assert set(np.concatenate(batches(0)[:switch])) == set(range(count))


def test_by_default_synthetic_rows_end_halfway_unless_their_class_has_no_other(quick, monkeypatch):
    corpus, met, step = easy(labels=[*WORDS, "ruhe"]), [], Loop.step

    def watch(self, batch, rate):
        made = batch[self.examples.synthetic[batch]]
        met.append(set(self.examples.targets[made].indices))
        step(self, batch, rate)

    monkeypatch.setattr(Loop, "step", watch)
    rows = generated(*written("Hoffnung", "mut"), *written("Zeit", "ruhe"), corpus=corpus)
    train(corpus, "m", synthetic=rows, settings=quick, export=False)
    assert (set().union(*met[:20]), set().union(*met[20:])) == ({2, 3}, {3})


def test_a_soft_label_is_the_mean_of_the_votes_on_human_sentences_of_that_label():
    rows = [
        *easy_rows({"zorn": "Skandal", "angst": "Angst"}),
        Row(text="Eins.", votes={"mut": 3, "angst": 2}, split="train"),
        Row(text="Zwei.", votes={"mut": 4, "zorn": 1}, split="train"),
    ]
    extra = generated(Row(text="Drei.", label="mut"))

    def target(method):
        return select(easy(rows), extra, Settings(method=method)).targets[[-1]].toarray()[0]

    assert target("soft-two-stage") == pytest.approx([0.1, 0.2, 0.7])
    assert target("two-stage").tolist() == [0, 0, 1]


@pytest.mark.parametrize(("weight", "ratio"), [(None, 0.3), (2, 2)])
def test_a_down_weighted_row_counts_for_less(weight, ratio):
    settings = Settings(method="down-weighted", synthetic_weight=weight)
    weights = select(easy(), generated(Row(text="Drei.", label="mut")), settings).weights
    assert weights[-1] / weights[0] == pytest.approx(ratio)


def test_class_weights_are_scikit_learns_balanced_ones():
    rows = easy_rows()[:-18]
    weights = select(easy(rows), None, Settings(class_weights=True)).weights
    expected = compute_sample_weight("balanced", [row.label for row in rows if row.split == "train"])
    assert weights == pytest.approx(expected / expected.max())


def test_the_command_trains_a_teacher_that_filters_out_wrong_labels(command, quick):
    write_rows(Path("rows.jsonl"), easy_rows())
    write_rows(Path("more.jsonl"), [*written("Hoffnung", "mut"), *written("Skandal", "angst")])
    options = ["--encoder", quick.encoder, "--steps", 40, "--learning-rate", 4e-3, "--no-export"]
    done = command(
        app,
        "train",
        "rows.jsonl",
        "--out",
        "m",
        "--synthetic",
        "more.jsonl",
        "--method",
        "filtered",
        *options,
    )

    # Those that nearly copy a validation row never reach the teacher.
    asked = select(easy(), Corpus.load("more.jsonl"), Settings()).texts[72:]
    right = sum("Hoffnung" in text for text in asked)
    assert 0 < right < len(asked)
    assert f"72 original and {right} synthetic" in " ".join(done.stdout.split())
    assert sorted(path.name for path in Path().iterdir()) == ["m", "more.jsonl", "rows.jsonl"]


def test_a_teacher_that_has_learned_from_a_test_row_or_has_other_labels_is_refused(quick, teacher):
    rows, settings = easy_rows(), replace(quick, method="relabelled")
    rows[1] = rows[1].replace(split="test")
    extra = generated(Row(text="Drei.", label="mut"))
    with pytest.raises(TruegainError, match="has learned from the test row"):
        train(easy(rows), "m", synthetic=extra, settings=settings, teacher=teacher)
    with pytest.raises(TruegainError, match="other labels"):
        train(easy(labels=sorted(WORDS)), "m", synthetic=extra, settings=settings, teacher=teacher)


def test_a_method_without_synthetic_rows_is_refused(quick):
    with pytest.raises(TruegainError, match="needs synthetic rows"):
        train(easy(), "m", settings=replace(quick, method="two-stage"))


def test_the_adversary_learns_to_guess_while_the_features_learn_the_opposite():
    torch.manual_seed(0)
    head, features = Adversary(torch.nn.Linear(4, 2)), torch.randn(6, 4, requires_grad=True)
    torch.nn.init.normal_(head.weight)
    classes, origins = torch.tensor([0, 0, 0, 1, 1, 1]), torch.tensor([0.0, 1, 0, 1, 1, 0])
    guesses = (features * head.weight[classes]).sum(dim=1)
    plain = torch.nn.functional.binary_cross_entropy_with_logits(guesses, origins, reduction="sum")
    ours = head(features, torch.eye(2)[classes], origins).sum()

    expected, found = (torch.autograd.grad(loss, [features, head.weight]) for loss in (plain, ours))
    torch.testing.assert_close(found[0], -0.3 * expected[0])
    torch.testing.assert_close(found[1], expected[1])


def test_only_the_unguarded_setting_teaches_repeats_and_copies_of_test_rows():
    rows = [*easy_rows(), *(Row(text="Geheim.", label="mut", split=s) for s in ("train", "train", "test"))]
    assert select(easy(rows), None, Settings()).texts.count("Geheim.") == 0
    assert select(easy(rows), None, Settings(unguarded=True)).texts.count("Geheim.") == 2
