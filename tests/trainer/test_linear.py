import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.encoders import write_counted_encoder
from tests.trainer.corpora import WORDS, easy, easy_rows
from truegain import trainer
from truegain.classifier import Classifier
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer.cli import app
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.loop import linear
from truegain.trainer.model import embeddings
from truegain.trainer.model.embeddings import Embedder

TEXTS = ["Ein Skandal!", "", "Hoffnung 😀 恐", "Wir haben heute Angst. " * 40]
ROWS = [Row(text=text) for text in TEXTS]


@pytest.fixture
def settings(quick):
    return trainer.Settings(encoder=quick.encoder, linear=True)


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """The size of each batch that goes through an encoder, beginning with an empty cache."""
    monkeypatch.setenv("TRUEGAIN_CACHE", str(tmp_path / "cache"))
    sizes, embed = [], embeddings._mean_pooled
    monkeypatch.setattr(
        embeddings, "_mean_pooled", lambda *given: sizes.append(len(given[2])) or embed(*given)
    )
    return sizes


def chance(model, text, label):
    return model.predict([Row(text=text)])[0].probabilities[label]


def test_the_command_writes_a_model_that_predicts_and_marks_its_rows(command, settings, tmp_path):
    (tmp_path / "rows.jsonl").write_text("".join(row.to_json() + "\n" for row in easy_rows()))
    done = command(
        app, "train", "rows.jsonl", "--out", "m", "--linear", "--encoder", settings.encoder, "--json"
    )
    record = json.loads(done.stdout)
    assert record["settings"]["linear"] and record["validation_macro_f1"] == 1 and record["export"]
    assert not list((tmp_path / "m").glob("*.safetensors")) and not list(tmp_path.glob(".m.unfinished"))
    card = (tmp_path / "m/README.md").read_text()
    assert "L2 penalty" in card and "pipeline(" not in card and str(settings.encoder) not in card
    assert command(app, "predict", "m", "rows.jsonl", "--out", "p.jsonl").returncode == 0
    rows = Corpus.load(tmp_path / "p.jsonl").rows
    assert [(row.prediction, row.model_split) for row in rows] == [(r.label, r.split) for r in easy_rows()]


@pytest.mark.parametrize("multi_label", [False, True])
def test_memory_folder_and_graph_give_the_same_answers(settings, multi_label, tmp_path, monkeypatch):
    monkeypatch.setattr("truegain.trainer.exporting.FORMS", ("float32",))
    settings, rows = replace(settings, multi_label=multi_label), ROWS + easy_rows()
    trainer.train(easy(), "m", settings=settings, export=False)
    model = trainer.fit_linear(easy(), settings=settings)
    assert model.predict(rows) == trainer.predict_with_weights(tmp_path / "m", rows)
    trainer.export("m", out="copy")
    assert settings.encoder not in (tmp_path / "copy/config.json").read_text()
    assert Classifier.load("copy").logits(TEXTS) == pytest.approx(model.classifier.logits(TEXTS), abs=1e-3)


def test_the_int8_graph_is_close_and_ignores_padding(settings, tmp_path):
    from truegain.classifier.session import GRAPH, open_session

    assert trainer.train(easy(), "m", settings=settings).export.form == "int8"
    session, ids = open_session(tmp_path / "m" / GRAPH), np.array([[0, 9, 30, 2, 1, 1], [0, 7, 8, 9, 10, 2]])
    padded = session.run(None, {"input_ids": ids, "attention_mask": (ids != 1).astype(np.int64)})[0]
    alone = session.run(None, {"input_ids": ids[:1, :4], "attention_mask": np.ones((1, 4), np.int64)})[0]
    assert padded[0] == pytest.approx(alone[0], abs=1e-3)


def test_an_encoder_outside_the_bert_family_is_exported_too(settings, tmp_path):
    shutil.copytree(settings.encoder, "other")
    size = transformers.AutoConfig.from_pretrained("other").vocab_size
    config = transformers.DistilBertConfig(vocab_size=size, dim=16, n_layers=1, n_heads=2, hidden_dim=16)
    torch.manual_seed(0)
    transformers.DistilBertModel(config).save_pretrained("other")
    run = trainer.train(easy(), "m", settings=replace(settings, encoder="other"))
    assert run.export.fidelity.agreement == run.validation_macro_f1 == 1


def test_embeddings_are_the_mean_of_the_last_hidden_states(settings, embedded):
    windows = [[0, 9, 30, 2], [0, 7, 8, 9, 10, 11, 2]]
    oracle = transformers.AutoModel.from_pretrained(settings.encoder)
    expected = [oracle(torch.tensor([window])).last_hidden_state[0].mean(0).detach() for window in windows]
    for _ in range(2):
        found = Embedder.of(settings.encoder).embed(Tokens.of_windows([[window] for window in windows]))
        assert found == pytest.approx(np.array(expected), abs=1e-5)
    assert embedded == [2]


def test_no_text_is_embedded_twice(settings, embedded, tmp_path):
    trainer.fit_linear(easy(), settings=settings)
    trainer.train(easy(easy_rows()[3:]), "m", settings=settings, export=False)
    trainer.predict_with_weights(tmp_path / "m", [*easy_rows(), Row(text="Ganz neu.")])
    assert sum(embedded) == len(easy_rows()) + 1


def test_repeated_sentences_are_embedded_once(settings, embedded):
    rows = [row for row in easy_rows() if row.label != "mut" or "Wir" in row.text]
    tokens = Tokens.of_windows([[[0, 9, 2]], [[0, 8, 2]], [[0, 9, 2]]])
    first, other, again = Embedder.of(settings.encoder).embed(tokens)
    assert (first == again).all() and (first != other).any() and embedded == [2]
    trainer.fit_linear(easy(rows), settings=replace(settings, oversample=True))
    assert sum(embedded) == 2 + len(rows)


def test_the_estimate_of_time_runs_the_encoder_only_if_the_cache_lacks_texts(settings, embedded):
    assert trainer.seconds_to_train(easy(), settings, predictions=10) > 0 and embedded
    trainer.fit_linear(easy(), settings=settings)
    embedded.clear()
    assert trainer.seconds_to_train(easy(), settings) > 0 and not embedded


def test_words_of_two_characters_count_in_an_unspaced_script(settings):
    folder = write_counted_encoder(
        Path("chinese"), ["▁", *"恐惧希望一二三四五六七八九十"], width=32, layers=1
    )
    rows = [
        Row(text=f"{a}{word}{b}", label=label, split="train" if a < b else "validation")
        for label, word in (("angst", "恐惧"), ("mut", "希望"))
        for a, b in permutations("一二三四五", 2)
    ]
    model = trainer.fit_linear(easy(rows, ["angst", "mut"]), settings=replace(settings, encoder=folder))
    assert model._head.orders == (1, 2, 3) and chance(model, "九恐惧十", "angst") > 0.9


def test_a_killed_process_leaves_what_it_had_embedded_to_the_next(settings, embedded):
    Embedder.of(settings.encoder).embed(Tokens.of_windows([[[0, 9, 2]]]))
    code = (
        "import os, sys; from truegain.core.storage.cache import TextCache\n"
        "class Dying(dict):\n"
        "    def __iter__(self): yield from map(str, range(5000)); os._exit(9)\n"
        "    def __getitem__(self, key): return bytes(1536)\n"
        "TextCache(*sys.argv[1:]).put(Dying())"
    )
    cache = [embeddings._CACHE, Embedder.of(settings.encoder).digest]
    assert subprocess.run([sys.executable, "-c", code, *cache], check=False).returncode == 9
    Embedder.of(settings.encoder).embed(Tokens.of_windows([[[0, 9, 2]], [[0, 8, 2]]]))
    assert embedded == [1, 1]


def test_a_changed_encoder_gets_new_embeddings_and_its_old_head_is_refused(settings, embedded, tmp_path):
    settings = replace(settings, encoder=shutil.copytree(settings.encoder, tmp_path / "encoder"))
    trainer.train(easy(), "m", settings=settings, export=False)
    weights = {name: tensor.clone() for name, tensor in load_file("encoder/model.safetensors").items()}
    weights["embeddings.word_embeddings.weight"][-1, -1] += 1
    save_file(weights, "encoder/model.safetensors", metadata={"format": "pt"})
    trainer.fit_linear(easy(), settings=settings)
    assert sum(embedded) == 2 * len(easy_rows())
    with pytest.raises(TruegainError, match="has changed since the linear head was fitted"):
        trainer.predict_with_weights(tmp_path / "m", ROWS)


def test_the_search_finds_the_least_loss_and_stays_within_reach():
    assert linear._descend(lambda at: (at[0] + 2) ** 2 + (at[1] - 3) ** 2) == (-2, 3)
    assert linear._descend(lambda at: at[0]) == (-linear._REACH, 0)


def test_generated_rows_count_by_their_weight_and_a_stage_halves_it(settings):
    made = easy([Row(text=f"Das Wetter ist {word}.", label="mut") for word in ("gut", "neu", "da", "so")])

    def fitted(**options):
        model = trainer.fit_linear(easy(), synthetic=made, settings=replace(settings, **options))
        return chance(model, "Das Wetter ist gut.", "mut")

    assert fitted(method="two-stage") == pytest.approx(fitted(method="mixed", synthetic_weight=0.5), abs=0.01)
    assert fitted(method="mixed") > fitted(method="mixed", synthetic_weight=1e-4) + 0.1


def test_a_models_answers_are_taught(settings):
    for label in ("mut", "zorn"):
        rows = [
            Row(text=f"Das Wetter ist {word}.", probabilities={label: 1}) for word in ("gut", "neu", "da")
        ]
        model = trainer.fit_linear(easy(), model_labelled=Corpus.of(rows), settings=settings)
        assert chance(model, "Das Wetter ist so.", label) > 0.6
        assert model.training.model_labelled_sentences == 3


def test_a_linear_model_teaches(settings, quick):
    made = easy([Row(text=f"Die Familien haben heute {word}.", label="mut") for word in WORDS.values()])
    own = trainer.fit_linear(easy(), synthetic=made, settings=replace(settings, method="filtered"))
    assert own.training.dropped == {"doubted": 2}
    trainer.train(easy(), "m", settings=settings, export=False)
    tuned = replace(quick, method="filtered")
    assert trainer.train(easy(), "t", synthetic=made, settings=tuned, teacher="m", export=False).dropped == {
        "doubted": 2
    }


def test_a_student_is_distilled_from_a_linear_model(settings, tmp_path):
    (tmp_path / "rows.jsonl").write_text("".join(row.to_json() + "\n" for row in easy_rows()))
    trainer.train("rows.jsonl", "m", settings=settings, export=False)
    done = trainer.distill("m", "s", encoder=settings.encoder, steps=40, learning_rate=2e-3)
    assert done.teacher.macro_f1 == 1 and done.agreement > 0.8


def test_the_two_kinds_of_model_replace_each_other_in_a_folder(settings, quick, tmp_path, capsys):
    for chosen in (settings, quick, settings):
        trainer.train(easy(), "m", settings=chosen, export=False)
        assert (tmp_path / "m/linear.npz").exists() == chosen.linear
        assert (tmp_path / "m/model.safetensors").exists() != chosen.linear
    assert "damaged" not in capsys.readouterr().err
    with pytest.raises(TruegainError, match="is a linear head, and no encoder"):
        trainer.train(easy(), "n", settings=replace(quick, encoder="m"))


def test_a_damaged_head_is_named(settings, tmp_path):
    trainer.train(easy(), "m", settings=settings, export=False)
    head = tmp_path / "m/linear.npz"
    head.write_bytes(head.read_bytes()[:-500])
    with pytest.raises(TruegainError, match=r"linear\.npz cannot be read"):
        trainer.predict_with_weights(tmp_path / "m", ROWS)


@pytest.mark.parametrize("option", [{"steps": 5}, {"frozen_layers": 0}, {"method": "adversarial"}])
def test_options_of_fine_tuning_are_refused(option):
    with pytest.raises(TruegainError, match=f"leave out the .*{next(iter(option))}"):
        trainer.Settings(linear=True, **option)
