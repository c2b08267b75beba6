import json
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.classifier import Classifier, ModelError


@pytest.fixture(scope="module", params=["exported", "multi_label"])
def classifier(request):
    return Classifier.load(request.getfixturevalue(request.param))


@pytest.fixture
def texts(sample):
    return [row.text for row in sample.rows[:200]]


def probabilities(answers):
    return np.array([list(answer.probabilities.values()) for answer in answers])


def test_an_answer_depends_on_neither_the_batch_nor_how_umlauts_are_stored(classifier, texts):
    alone = probabilities(classifier.predict([text])[0] for text in texts)
    assert alone.std(axis=0).max() > 0.02
    assert probabilities(classifier.predict(texts)) == pytest.approx(alone, abs=1e-5)
    assert probabilities(classifier.predict(texts[::-1] * 2))[:200] == pytest.approx(alone[::-1], abs=1e-5)
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    assert decomposed != texts
    assert probabilities(classifier.predict(decomposed)) == pytest.approx(alone, abs=1e-5)


@given(st.lists(st.text(st.characters(), max_size=200), max_size=5))
def test_any_text_gets_an_answer(classifier, strings):
    answers = classifier.predict(["", *strings])
    assert len(answers) == 1 + len(strings)
    assert ((probabilities(answers) >= 0) & (probabilities(answers) <= 1)).all()


def test_threads_share_one_classifier(classifier, texts):
    parts = [texts[start : start + 25] for start in range(0, 200, 25)] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.predict, parts)) == list(map(classifier.predict, parts))


def test_the_end_of_a_speech_counts(exported, texts):
    speech = " ".join(texts[:40])
    first, second = Classifier.load(exported).logits([f"{speech} Angst", f"{speech} Freude"])
    assert (first != second).all()


def test_a_model_reads_text_in_its_corpuss_spelling(multi_label):
    written, plain = Classifier.load(multi_label).predict(["Wir haben ANGST!", "wir haben angst"])
    assert written == plain


def test_one_string_or_a_missing_text_is_refused(classifier):
    assert classifier.predict([]) == []
    with pytest.raises(TypeError, match="list of texts"):
        classifier.predict("Ein Satz.")
    with pytest.raises(TypeError, match="index 1 is nan"):
        classifier.predict(["Ein Satz.", float("nan")])


def test_nothing_heavy_is_imported(exported):
    script = "import sys, truegain.classifier as c; c.Classifier.load(sys.argv[1]).predict(['Ja'])"
    script += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, exported], text=True).split()
    assert {"torch", "transformers", "scipy", "pydantic", "onnx", "truegain.core"}.isdisjoint(modules)


@pytest.mark.parametrize("name", ["truegain.json", "tokenizer.json", "onnx/model.onnx"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:100])])
def test_a_damaged_file_is_named(exported, name, damage):
    folder = shutil.copytree(exported, Path("model"))
    damage(folder / name)
    with pytest.raises(ModelError, match=Path(name).name):
        Classifier.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "more": 1}, "newer truegain"),
        ({"offsets": [0.0]}, "one offset"),
        ({"labels": ["a", "b"], "offsets": [0, 0]}, "two models"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(exported, change, message):
    path = shutil.copytree(exported, Path("model")) / "truegain.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        Classifier.load("model")


def test_a_mistyped_folder_is_said_not_to_exist():
    with pytest.raises(ModelError, match="app_model does not exist"):
        Classifier.load("app_model")
