"""From a corpus to a folder that other programs load."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import f1_score
from transformers import AutoTokenizer, DistilBertConfig, DistilBertModel, pipeline

from tests.trainer.corpora import PEOPLE, TIMES, WORDS, easy, easy_rows
from truegain.classifier import Classifier, Manifest
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.project import SAMPLE
from truegain.core.storage.jsonl import write_rows
from truegain.core.text.spelling import Spelling
from truegain.trainer import predict_with_weights, train
from truegain.trainer.cli import app

TEXTS = [f"Wir haben heute {word}." for word in WORDS.values()]


@pytest.fixture(scope="module")
def model(quick, tmp_path_factory):
    return train(easy(), tmp_path_factory.mktemp("easy") / "model", settings=quick).model


def answers(model, texts=TEXTS):
    return [row.prediction for row in predict_with_weights(model, [Row(text=text) for text in texts])]


def answers_everywhere(model, texts=TEXTS):
    return [
        answers(model, texts),
        [prediction.label for prediction in Classifier.load(model).predict(texts)],
        [best["label"] for best in pipeline("text-classification", model=str(model))(texts)],
    ]


def test_label_order_survives_training_export_and_prediction(model):
    assert list(WORDS) != sorted(WORDS)
    assert Manifest.read(model).labels == list(WORDS)
    assert answers_everywhere(model) == [list(WORDS)] * 3


@pytest.mark.parametrize("labels", [["mut", "zorn", "angst"], ["b", "a"]])
def test_the_label_map_is_right_when_the_encoder_had_other_labels(model, quick, labels):
    corpus = easy(easy_rows(dict(zip(labels, WORDS.values(), strict=False))), labels[::-1])
    train(corpus, Path("next"), settings=replace(quick, encoder=model))
    assert answers_everywhere(Path("next"), TEXTS[: len(labels)]) == [labels] * 3


def test_a_cased_sentence_gets_the_label_of_the_lower_cased_one(quick):
    plain = Spelling(lowercased=True, unpunctuated=True)
    corpus = easy([row.replace(text=plain.apply(row.text)) for row in easy_rows()])
    # Only the generated rows have capitals and marks, and all of them are of one class.
    generated = [
        Row(text=f"Nur Hoffnung, sagen {who} {when}!", label="mut") for who in PEOPLE for when in TIMES
    ]
    settings = replace(quick, learning_rate=6e-3)
    model = train(corpus, Path("m"), synthetic=Corpus.of(generated), settings=settings).model
    cased = ["„WIR haben heute – Skandal!“", "Wir haben heute: Angst!"]
    lower = ["wir haben heute skandal", "wir haben heute angst"]

    assert answers_everywhere(model, cased) == answers_everywhere(model, lower) == [["zorn", "angst"]] * 3
    tokenizer = AutoTokenizer.from_pretrained(model)
    assert tokenizer(cased).input_ids == tokenizer(lower).input_ids


def test_a_cased_corpus_keeps_its_capitals(model, quick):
    saved, original = (
        AutoTokenizer.from_pretrained(path)(TEXTS).input_ids for path in (model, quick.encoder)
    )
    assert saved == original


def test_several_labels_a_text_and_none(quick):
    endings = {"Skandal": ["zorn"], "Angst": ["angst"], "Skandal Angst": ["zorn", "angst"], "Zeit": []}
    rows = easy_rows({ending: ending for ending in endings})
    corpus = easy([row.replace(label=None, labels=endings[row.label]) for row in rows], ["zorn", "angst"])
    train(corpus, Path("m"), settings=replace(quick, steps=80), export=False)
    texts = [f"Wir haben heute {ending}." for ending in endings]

    assert answers(Path("m"), texts) == list(endings.values())
    scores = pipeline("text-classification", model="m", top_k=None)(texts)
    chosen = [{one["label"] for one in text if one["score"] > 0.5} for text in scores]
    assert chosen == list(map(set, endings.values()))


@pytest.mark.parametrize(("weight", "answer"), [(0.02, "zorn"), (4, "mut")])
def test_where_rows_disagree_the_heavier_ones_win(quick, weight, answer):
    # These hold the words of the rows on a scandal, in another order.
    others = [
        Row(text=f"{who} {when} haben Skandal.", label="mut", weight=weight, split="train")
        for who in PEOPLE
        for when in TIMES
    ]
    corpus = easy([*easy_rows(), *others])
    train(
        corpus, Path("m"), settings=replace(quick, recipe="paper", epochs=1, learning_rate=8e-3), export=False
    )
    assert answers(Path("m"), [others[0].text]) == [answer]


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_reported_score_is_that_of_the_saved_model(quick, recipe, float32):
    noisy = easy([row if number % 7 else row.replace(label="mut") for number, row in enumerate(easy_rows())])
    run = train(noisy, Path("m"), settings=replace(quick, recipe=recipe, learning_rate=6e-3), export=False)
    rows = predict_with_weights(Path("m"), [row for row in noisy.rows if row.split == "validation"])
    score = f1_score([row.label for row in rows], [row.prediction for row in rows], average="macro")

    assert run.validation_macro_f1 == pytest.approx(score)
    assert any(Manifest.read(Path("m")).offsets) == (recipe == "default")
    assert 0.4 < score < 1


def test_the_card_of_a_model_from_the_sample_says_who_wrote_it(quick):
    train(replace(easy(), name=str(SAMPLE)), Path("m"), settings=quick, export=False)
    assert "model-written and model-labelled" in Path("m/README.md").read_text(encoding="utf-8")


def test_the_command_trains_and_writes_a_card(command, quick):
    write_rows(Path("rows.jsonl"), easy_rows({"a|*b*": "Skandal", "angst": "Angst"}))
    write_rows(
        Path("more.jsonl"), [Row(text=f"Nichts als Angst, Teil {n}.", label="angst") for n in range(16)]
    )
    options = ["--encoder", quick.encoder, "--steps", 30, "--no-export", "--json"]
    result = command(app, "train", "rows.jsonl", "--out", "m", "--synthetic", "more.jsonl", *options)
    card = Path("m/README.md").read_text(encoding="utf-8")

    assert json.loads(result.stdout)["synthetic_share"] == 16 / 64
    assert "48 original and 16 synthetic sentences (25.0% synthetic)" in card
    assert "| Corpus | rows.jsonl |" in card
    assert r"| a\|\*b\* | 1.000 |" in card
    assert str(Path.cwd()) not in card
    assert quick.encoder not in card
    assert Path("m/model.safetensors").stat().st_mode == Path("m/config.json").stat().st_mode


def test_a_new_model_replaces_the_old_export_and_keeps_the_users_files(model, quick):
    shutil.copytree(model, "m")
    Path("m/notes.txt").write_text("mine")
    train(easy(easy_rows({"b": "Angst", "a": "Skandal"}), "ab"), Path("m"), settings=quick, export=False)
    assert answers(Path("m"), TEXTS[:2]) == ["a", "b"]
    assert not list(Path("m").rglob("*.onnx"))
    assert Path("m/notes.txt").read_text() == "mine"


def test_a_folder_of_other_files_and_the_encoder_itself_are_not_overwritten(model, quick):
    Path("mine").mkdir()
    Path("mine/README.md").write_text("mine")
    with pytest.raises(TruegainError, match="not a truegain model"):
        train(easy(), Path("mine"), settings=quick)
    with pytest.raises(TruegainError, match="also an input"):
        train(easy(), model, settings=replace(quick, encoder=model))


def test_pickled_weights_are_refused(quick):
    shutil.copytree(quick.encoder, "old")
    torch.save(load_file(Path(quick.encoder, "model.safetensors")), "old/pytorch_model.bin")
    Path("old/model.safetensors").unlink()
    with pytest.raises(TruegainError, match="safetensors"):
        train(easy(), Path("m"), settings=replace(quick, encoder="old"))


@pytest.mark.parametrize("change", [{"num_hidden_layers": 3}, {"intermediate_size": 48}])
def test_an_encoder_that_lacks_weights_is_not_filled_in_at_random(quick, change):
    config = Path(shutil.copytree(quick.encoder, "broken"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(TruegainError, match=r"no weights of the right size for roberta\.encoder"):
        train(easy(), Path("m"), settings=replace(quick, encoder="broken"))


def test_a_path_that_is_no_encoder_is_named(quick):
    with pytest.raises(TruegainError, match=r"\./missing cannot be loaded: it is no folder"):
        train(easy(), Path("m"), settings=replace(quick, encoder="./missing"))


def test_an_encoder_of_another_family_is_trained_and_saved(quick):
    tokenizer = AutoTokenizer.from_pretrained(quick.encoder)
    sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64, "initializer_range": 0.1}
    torch.manual_seed(0)
    DistilBertModel(DistilBertConfig(vocab_size=len(tokenizer), pad_token_id=1, **sizes)).save_pretrained(
        "other"
    )
    tokenizer.save_pretrained("other")
    train(easy(), Path("m"), settings=replace(quick, encoder="other", learning_rate=5e-3), export=False)
    assert [best["label"] for best in pipeline("text-classification", model="m")(TEXTS)] == list(WORDS)
