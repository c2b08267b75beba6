"""Studies of a corpus with several labels a row."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss

from tests.study.conftest import results_of
from tests.study.pools import Project
from truegain import study, synthgen
from truegain.classifier import Classifier
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import iter_rows

SHARES = {"anger": 0.4, "hope": 0.35, "joy": 0.3, "fear": 0.2}
SIZES = {"train": 120, "validation": 60, "test": 80, "pool": 250}


@pytest.fixture(scope="module")
def tagged(words):
    """A word of the text for each label, if any. The training rows show only half of those words."""
    rng = random.Random(5)
    words = rng.sample(words, len(words))
    cues, rows = {label: [words.pop() for _ in range(6)] for label in SHARES}, []
    for part, size in SIZES.items():
        for _ in range(size):
            labels = [label for label, share in SHARES.items() if rng.random() < share]
            own = [rng.choice(cues[label][: 3 if part == "train" else None]) for label in labels]
            text = " ".join([*own, *own, "und", *rng.sample(words, 4)]) + "."
            rows.append(Row(text=text, labels=labels, split=None if part == "pool" else part))
    corpus = Corpus.of((row for row in rows if row.split), name="tagged.jsonl")
    pool = [Row(text=row.text) for row in rows if not row.split]
    return Project(corpus, pool, {row.text: row.labels for row in rows})


def matrices(arm, split, names):
    rows = list(
        iter_rows(Path("study/arms", arm, "seed-0" if arm == "TF-IDF" else "linear-0", f"{split}.jsonl"))
    )
    truth = np.array([[name in row.labels for name in names] for row in rows])
    chosen = np.array([[name in row.prediction for name in names] for row in rows])
    return truth, chosen, np.array([[row.probabilities[name] for name in names] for row in rows])


def test_a_quick_study_tries_the_llm_labels_the_pool_generates_and_exports(tagged, counted_encoder):
    corpus, names = tagged.corpus, tagged.corpus.label_set.names
    with tagged.llm() as server:
        generator = synthgen.Settings(models=("gpt-4o",), base_url=server.url)
        settings = study.Settings(encoder=counted_encoder, quick=True, generator=generator)
        study.run_study(corpus, "study", pool=Corpus(tagged.pool, corpus.label_set), settings=settings)
    results = results_of("study")
    arms = results["arms"]

    assert results["pool"]["trial"]["passed"] and results["pool"]["model_labelled_rows"] == SIZES["pool"]
    assert results["corpus"]["sentences"] == {part: SIZES[part] for part in ("train", "validation", "test")}
    assert results["effects"]["vs_model_1"] is None and results["synthetic"]["train"].keys() == {"fear"}
    assert arms["LLM alone"]["test_macro_f1"] == 1
    assert results["recommended_source"] == results["winner"]["arm"] == "model-labelled"
    for arm in ("control", "TF-IDF", "model-labelled"):
        truth, chosen, _ = matrices(arm, "test", names)
        assert arms[arm]["test_macro_f1"] == pytest.approx(f1_score(truth, chosen, average="macro"))
        truth, _, said = matrices(arm, "validation", names)
        expected = len(names) * log_loss(truth.ravel(), said.ravel().clip(1e-4, 1 - 1e-4))
        assert arms[arm]["validation_log_loss"] == pytest.approx(expected, abs=1e-3)
    assert Classifier.load("study/model").manifest.multi_label


def test_fine_tuned_models_are_cross_validated_without_the_papers(tagged, settings, words):
    corpus, rng = tagged.corpus, random.Random(0)
    traced = Provenance(method="few-shot", examples=[corpus.training[0].id])
    rows = [Row(text=" ".join(rng.sample(words, 5)), label="fear", provenance=traced) for _ in range(20)]
    given = Corpus.of((row.replace(origin="synthetic") for row in rows), label_set=corpus.label_set)
    unsplit = [row.replace(split="train" if row.id in traced.examples else None) for row in corpus.rows]
    unparsed = Corpus(unsplit, corpus.label_set.model_copy(update={"language": "fi"}), corpus.name)
    results = study.run_study(unparsed, "study", synthetic=given, settings=replace(settings, folds=2))
    assert {"control", "TF-IDF", "mixed", "soft-two-stage"} == results.screened.keys()
    assert (results.vs_control.fit, results.vs_control.effect.folds) == ("fine-tuned", 2)
    assert results.screened["mixed"].runs[0].training["synthetic_sentences"] == 20
    assert "model 2b" not in Path("study/report.html").read_text(encoding="utf-8").lower()


def test_the_papers_protocol_is_refused(tagged):
    with pytest.raises(TruegainError, match="several labels a row"):
        study.run_paper_protocol(tagged.corpus, "study")
