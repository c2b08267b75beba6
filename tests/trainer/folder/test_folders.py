"""A damaged file in a model folder gives a message with the remedy, and a user's files survive."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.trainer.corpora import easy
from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows

DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1]),
    "a list": lambda path: path.write_text("[1]"),
    "an object": lambda path: path.write_text("{}"),
}
SHARED = ["truegain.json", "tokenizer.json", "training/seen.npz"]
TRAINED = [*SHARED, "model.safetensors", "config.json", "tokenizer_config.json", "training/validation.jsonl"]
REMEDY = "again|Give"


@pytest.fixture(scope="module")
def whole(quick, tmp_path_factory):
    home = tmp_path_factory.mktemp("damage")
    write_rows(home / "corpus.jsonl", easy().rows)
    trainer.train(home / "corpus.jsonl", home / "model", settings=quick)
    return home


@pytest.fixture
def model(whole):
    return shutil.copytree(whole / "model", Path("model"))


def each_damage(path):
    original = path.read_bytes()
    for damage in DAMAGES.values():
        damage(path)
        yield
        path.write_bytes(original)


@pytest.mark.parametrize("name", [*SHARED, "onnx/model.onnx"])
def test_predict_names_the_file(whole, model, name):
    for _ in each_damage(model / name):
        with pytest.raises(TruegainError, match=f"{Path(name).name}.*(again|trainer )"):
            trainer.predict(model, whole / "corpus.jsonl", "o.jsonl")


@pytest.mark.parametrize("name", TRAINED)
def test_export_gives_the_remedy(model, name):
    for _ in each_damage(model / name):
        with pytest.raises(TruegainError, match=REMEDY):
            trainer.export(model, out="copy")


@pytest.mark.parametrize("name", [*SHARED, "config.json", "onnx/model.onnx", "training/record.json"])
@pytest.mark.parametrize("damage", ["empty", "a list"])
def test_distill_gives_the_remedy(model, name, damage):
    DAMAGES[damage](model / name)
    with pytest.raises(TruegainError, match=REMEDY):
        trainer.distill(model, "student", steps=1)


@pytest.mark.parametrize("name", [*TRAINED, "training/record.json"])
def test_the_same_training_command_mends_the_folder(whole, model, quick, name):
    DAMAGES["cut"](model / name)
    trainer.train(whole / "corpus.jsonl", model, settings=quick, export=False)
    assert trainer.Training.read(model)
    trainer.export(model)
    assert (model / name).stat().st_size > 0.9 * (whole / "model" / name).stat().st_size


def test_a_whole_file_of_another_model_is_refused(whole, model, tiny_encoder, quick):
    shutil.copy(tiny_encoder / "tokenizer.json", model)
    with pytest.raises(TruegainError, match="two models"):
        trainer.predict(model, whole / "corpus.jsonl", "o.jsonl")
    with pytest.raises(TruegainError, match="another model"):
        trainer.export(model)
    shutil.copy(Path(quick.encoder, "model.safetensors"), model)
    with pytest.raises(TruegainError, match="no weights of the right size for classifier"):
        trainer.export(model)


def test_a_users_files_survive_retraining_and_export(whole, model, quick):
    trainer.export(model, out="copy")
    own = [Path(f, name) for f in ("model", "copy") for name in ("onnx/notes.txt", "training/mine.csv")]
    for path in own:
        path.write_text("mine")
    (model / "model.safetensors").chmod(0o600)
    trainer.train(whole / "corpus.jsonl", model, settings=replace(quick, seed=1))
    trainer.export(model, out="copy")
    assert [path.read_text() for path in own] == ["mine"] * 4
    assert (model / "model.safetensors").stat().st_mode & 0o777 == 0o600
    assert Classifier.load("copy").labels == json.loads((model / "truegain.json").read_text())["labels"]


def test_a_card_that_the_user_has_edited_is_not_replaced(whole, model, quick):
    card = model / "README.md"
    card.write_text(edited := card.read_text().replace("## Use", "Cite our paper.\n\n## Use"))
    with pytest.raises(TruegainError, match=r"README\.md.*Move it away"):
        trainer.train(whole / "corpus.jsonl", model, settings=replace(quick, seed=1))
    assert card.read_text() == edited
