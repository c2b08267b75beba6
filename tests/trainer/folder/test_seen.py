"""A model is never scored on what it learned."""

import csv
import random
import shutil
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pytest

from tests.trainer.corpora import WORDS
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import REMEDY
from truegain.core.rows.frame import from_rows, to_rows
from truegain.core.splits import assign_splits
from truegain.core.storage.jsonl import write_rows
from truegain.evalkit.inputs.selection import select
from truegain.trainer.folder.seen import Seen
from truegain.trainer.folder.signatures import signatures


def sentence(draw, words=12):
    return " ".join("".join(draw.choices("abcdefghiklmnorstuw", k=6)) for _ in range(words))


def rows_of(seed, each=30, **fields):
    draw = random.Random(seed)
    return [
        Row(text=f"{word} {sentence(draw, 3)} {word}", label=label, **fields)
        for label, word in WORDS.items()
        for _ in range(each)
    ]


SPLIT = Corpus.of(rows_of(0)).split().rows
TEST = sorted(row.text for row in SPLIT if row.split == "test")
UNSPLIT = [Row(text=row.text, label=row.label) for row in SPLIT]
SPLIT_AGAIN = list(to_rows(assign_splits(from_rows(UNSPLIT), seed=1)))
SYNTHETIC = rows_of(1, 5)


@pytest.fixture(scope="module")
def model(quick, tmp_path_factory):
    """It learned synthetic rows too, and a third of the training rows were cut, as balancing does."""
    rows = [row.replace(mail="p@example.org") for n, row in enumerate(SPLIT) if n % 3 or row.split != "train"]
    out = tmp_path_factory.mktemp("seen") / "model"
    synthetic = Corpus.of(row.replace() for row in SYNTHETIC)
    trainer.train(Corpus.of(rows), out, synthetic=synthetic, settings=replace(quick, steps=80))
    return out


@pytest.fixture(scope="module")
def copy(model):
    return trainer.export(model, out=model.with_name("copy")).folder


def scored(model, rows, out="o.jsonl"):
    write_rows(Path("in.jsonl"), rows)
    trainer.predict(model, "in.jsonl", out)
    return sorted(row.text for row in select(Corpus.load(out)).human)


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv", "o.xlsx"])
@pytest.mark.parametrize("folder", ["model", "copy"])
def test_of_its_unsplit_and_uncut_corpus_only_test_rows_are_scored(folder, out, request):
    assert scored(request.getfixturevalue(folder), UNSPLIT, out) == TEST


def test_another_split_does_not_make_test_rows_of_learned_ones(copy):
    cut = {row.text for n, row in enumerate(SPLIT) if not n % 3 and row.split == "train"}
    again = SPLIT_AGAIN
    claimed = {row.text for row in again if row.split == "test"}
    assert scored(copy, again) == sorted(claimed & {*TEST, *cut}) != sorted(claimed)
    assert [row.split for row in Corpus.load("o.jsonl").rows] == [row.split for row in again]


def test_labels_that_are_named_only_at_a_later_import_are_guarded(copy, command):
    from truegain.core.cli import app

    with Path("in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "Topic"), *((row.text, row.label) for row in SPLIT)])
    trainer.predict(copy, "in.csv", "o.csv")
    assert command(app, "import", "o.csv", "--label-column", "Topic", "--out", "o.jsonl").returncode == 0
    assert sorted(row.text for row in select(Corpus.load("o.jsonl")).human) == TEST


def test_new_rows_are_scored_but_not_reposts_or_synthetic_rows_that_were_learned(copy):
    learned = [row for n, row in enumerate(UNSPLIT) if n % 3 and SPLIT[n].split == "train"]
    reposts = [row.replace(text=f"RT @someone: {row.text} #42 https://example.org/a") for row in learned]
    new = rows_of(2)
    one_test_row = next(row for row in UNSPLIT if row.text in TEST)
    rows = [*new, one_test_row, *reposts, *SYNTHETIC]
    assert scored(copy, rows) == sorted(row.text for row in [*new, one_test_row])


def test_a_student_is_not_scored_on_what_its_teacher_learned(copy):
    write_rows(Path("corpus.jsonl"), SPLIT)
    trainer.distill(copy, "student", data="corpus.jsonl", layers=2, steps=80, learning_rate=2e-3)
    assert scored("student", [*UNSPLIT, *SYNTHETIC]) == TEST
    assert {row.synthetic_check for row in Corpus.load("o.jsonl").rows} == {"untraced"}


def test_a_copy_teaches_no_student_that_would_be_validated_on_what_it_learned(copy):
    write_rows(Path("corpus.jsonl"), SPLIT_AGAIN)
    with pytest.raises(TruegainError, match="has learned from the"):
        trainer.distill(copy, "student", data="corpus.jsonl")


def test_a_model_inherits_what_its_given_teacher_learned(model, quick):
    made = Corpus.of(rows_of(3, 5, provenance={"source": next(r.id for r in SPLIT if r.split == "train")}))
    settings = replace(quick, steps=80, method="relabelled")
    run = trainer.train(Corpus.of(SPLIT), "m", synthetic=made, settings=settings, teacher=model, export=False)
    assert {row.model_split for row in trainer.predict_with_weights(run.model, SYNTHETIC)} == {"train"}
    assert run.synthetic_check == "untraced"


def test_a_model_that_is_trained_further_is_not_validated_on_what_it_learned(model, quick):
    learned = {row.text for n, row in enumerate(SPLIT) if n % 3 and row.split == "train"}
    again = SPLIT_AGAIN
    claimed = {row.text for row in again if row.split == "validation"}
    run = trainer.train(Corpus.of(again), "m", settings=replace(quick, encoder=model), export=False)
    assert run.validation_sentences == len(claimed - learned) < len(claimed)


def test_the_weights_alone_mark_rows_too(model):
    assert (
        sorted(r.text for r in select(Corpus.of(trainer.predict_with_weights(model, UNSPLIT))).human) == TEST
    )


def test_a_model_of_the_first_release_is_guarded_by_its_hashes(model):
    def hashes(split):
        keys = (row.text.lower().replace(" ", "") for row in SPLIT if row.split == split)
        digests = [int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) for key in keys]
        return np.sort(np.array(digests, np.uint64))

    shutil.copytree(model, "old")
    np.savez("old/training/seen.npz", train=hashes("train"), validation=hashes("validation"))
    assert scored(trainer.export("old", out="copy").folder, UNSPLIT) == TEST


def test_a_copy_without_hashes_says_so(copy, capsys):
    shutil.copytree(copy, "old", ignore=shutil.ignore_patterns("training"))
    assert len(scored("old", UNSPLIT)) == len(UNSPLIT)
    assert "export it again" in capsys.readouterr().err


def test_a_file_of_learned_rows_alone_is_not_scored(copy):
    with pytest.raises(TruegainError, match="no test rows that are new"):
        scored(copy, [row.replace(split="test") for row in SYNTHETIC])


def test_no_other_column_is_kept_and_a_copy_holds_no_text(model, copy):
    def holds(folder, text):
        return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())

    assert not holds(model, "example.org")
    assert not any(holds(copy, row.text.split()[1]) for row in SPLIT)


def test_a_file_that_failed_the_check_is_told_and_marks_the_predictions(quick, capsys):
    synthetic = Corpus.of(rows_of(1, 5, synthetic_check="failed"))
    run = trainer.train(Corpus.of(SPLIT), "m", synthetic=synthetic, settings=replace(quick, steps=80))
    assert REMEDY in capsys.readouterr().err
    assert REMEDY in Path("m/README.md").read_text(encoding="utf-8")
    assert run.synthetic_check == trainer.Training.read(Path("m")).synthetic_check == "failed"
    scored(trainer.export("m", out="copy").folder, UNSPLIT, "o.csv")
    assert {row.synthetic_check for row in Corpus.load("o.csv").rows} == {"failed"}
    write_rows(Path("corpus.jsonl"), SPLIT)
    capsys.readouterr()
    trainer.distill(
        "copy", "student", data="corpus.jsonl", encoder="m", layers=2, steps=80, learning_rate=2e-3
    )
    assert REMEDY in capsys.readouterr().err
    assert REMEDY in Path("student/README.md").read_text(encoding="utf-8")


def test_other_rows_of_a_learned_group_are_marked():
    draw = random.Random(0)
    seen = Seen.of(train=[Row(text=sentence(draw), group="7", doc_id=7)], validation=[], test=[])
    fields = [{"group": "7"}, {"doc_id": "7"}, {"doc_id": 8}, {"author": 7}, {"doc_id": 7, "group": ""}]
    assert seen.splits(Row(text=sentence(draw), **f) for f in fields) == ["train", "train", None, None, None]


def test_near_copies_are_found_and_texts_that_share_a_third_are_not():
    draw = random.Random(0)
    texts = [sentence(draw) for _ in range(300)]
    seen = Seen.of(train=[Row(text=text) for text in texts], validation=[], test=[])
    edited = [Row(text=f"{text[:35]}{sentence(draw, 1)}{text[41:]}") for text in texts]
    assert seen.splits(edited).count("train") >= 297
    assert set(seen.splits(Row(text=f"{text[:28]}{sentence(draw, 8)}") for text in texts)) == {None}


def test_signatures_estimate_the_jaccard_similarity_and_never_change():
    draw = random.Random(0)
    errors = []
    for kept in range(100):
        one = sentence(draw, 15)
        other = one[:kept] + sentence(draw, 15)[kept:]
        a, b = ({text[at : at + 5] for at in range(len(text) - 4)} for text in (one, other))
        first, second = signatures([one, other])
        errors.append((first == second).mean() - len(a & b) / len(a | b))
    assert abs(np.mean(errors)) < 0.02
    assert np.std(errors) < 0.07
    assert signatures(["ab", "wirhabenangst", "x"])[1, :6].tolist() == [54, 193, 22, 151, 73, 81]
