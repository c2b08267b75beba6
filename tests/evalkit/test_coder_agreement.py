from collections import Counter

import numpy as np
import pytest

from tests.evalkit.predictions import corpus
from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.evalkit.stats.alpha import Coincidences, alphas
from truegain.evalkit.stats.bootstrap import Bootstrap, estimate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): four coders, twelve units, alpha 0.743.
PUBLISHED = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def by_definition(coders):
    """Nominal alpha from all ordered pairs of codes. A code of "." is missing."""
    units = [own for codes in zip(*coders, strict=True) if len(own := [c for c in codes if c != "."]) > 1]
    observed = sum(sum(a != b for a in unit for b in unit) / (len(unit) - 1) for unit in units)
    every = [code for unit in units for code in unit]
    return 1 - observed * (len(every) - 1) / sum(a != b for a in every for b in every)


def files(coders):
    return [
        corpus([{} if code == "." else {"label": code} for code in codes], name=f"{n}.csv")
        for n, codes in enumerate(coders)
    ]


def random_codes(seed, coders=3, texts=40, missing=0.3):
    random = np.random.default_rng(seed)
    codes = np.where(
        random.random((coders, texts)) < 0.7,
        random.integers(3, size=texts),
        random.integers(3, size=(coders, texts)),
    )
    return [
        "".join(own) for own in np.where(random.random(codes.shape) < missing, ".", np.array([*"abc"])[codes])
    ]


def agreement(corpora):
    return evalkit.agreement(corpora, resamples=300)


def test_the_published_example_with_missing_codes_in_every_shape_of_file(tmp_path):
    table = tmp_path / "codes.csv"
    lines = [
        f"Satz {i}," + ",".join(codes).replace(".", "")
        for i, codes in enumerate(zip(*PUBLISHED, strict=True))
    ]
    table.write_text("\n".join(["text,coder1,coder2,coder3,coder4", *lines]))
    long = [{"text": f"Satz {i}", "label": c} for codes in PUBLISHED for i, c in enumerate(codes) if c != "."]
    for given in (files(PUBLISHED), [Corpus.load(table)], [corpus(long)]):
        found = agreement(given).coders
        assert found.overall.alpha == pytest.approx(0.743, abs=0.0005)
        assert found.texts == 11


@pytest.mark.parametrize("seed", range(4))
def test_alpha_is_that_of_the_definition_overall_and_by_class(seed):
    codes = random_codes(seed)
    found = agreement(files(codes)).coders
    assert found.overall.alpha == pytest.approx(by_definition(codes))
    only_a = [own.replace("c", "b") for own in codes]
    assert found.per_class["a"].alpha == pytest.approx(by_definition(only_a))


def test_a_model_is_on_the_scale_of_a_coder_and_its_copy_of_the_labels_is_no_coder():
    one, other, model = random_codes(0, missing=0)
    predicted = corpus(
        [{"label": a, "prediction": b, "predicted_by": "llm"} for a, b in zip(one, model, strict=True)]
    )
    alone = agreement([predicted])
    assert alone.coders is None
    assert alone.models["llm"].overall.alpha == pytest.approx(by_definition([one, model]))
    found = agreement([*files([one, other]), predicted])
    with_coders, among = by_definition([one + other, model + model]), by_definition([one, other])
    assert found.coders.overall.alpha == pytest.approx(among)
    assert found.models["llm"].overall.difference == pytest.approx(with_coders - among)
    assert evalkit.agreement_table(found).columns == ["Class", "Coders", "llm with a coder", "Difference"]


def test_texts_that_the_model_learned_do_not_count_for_it():
    learned = [{"label": c, "prediction": c, "model_split": "train"} for c in "abababab"]
    new = [{"label": a, "prediction": b} for a, b in zip("aabb", "abab", strict=True)]
    found = agreement([corpus(learned + new)])
    assert found.models["p.jsonl"].overall.alpha == pytest.approx(by_definition(["aabb", "abab"]))


def test_coders_files_may_be_in_any_order_and_repeat_a_text():
    texts, codes = ["Danke", "Nein", "Danke", "Ja"], ["abba", "abbb"]
    records = [[{"id": str(i), "text": texts[i], "label": own[i]} for i in range(4)] for own in codes]
    found = agreement([corpus(records[0]), corpus(records[1][::-1])])
    assert found.coders.overall.alpha == pytest.approx(by_definition(codes))


def test_with_several_ticks_each_class_is_a_yes_or_no():
    ticks = [["ab", "a", "a"], ["b", "b", "ab"], ["a", "a", "a"], ["b", "ab", "ab"]]
    found = agreement([corpus([{"votes": Counter("".join(own)), "coders": 3} for own in ticks])])
    yes_or_no = ["".join("yn"["a" in own[coder]] for own in ticks) for coder in range(3)]
    assert found.coders.per_class["a"].alpha == pytest.approx(by_definition(yes_or_no))


def test_full_agreement_on_few_texts_is_not_certain():
    alpha = agreement(files(["aabbab", "aabbab"])).coders.overall.alpha
    assert alpha == alpha.interval[1] == 1 and alpha.interval[0] < 0.7


def test_one_coder_is_refused():
    with pytest.raises(TruegainError, match="no text has two codes"):
        agreement(files(["abab"]))


def test_intervals_cover_the_alpha_of_a_rare_class():
    def table(random, texts):
        shares = [0.7, 0.26, 0.04]
        true, own = random.choice(3, texts, p=shares), random.choice(3, (2, texts), p=shares)
        votes = np.eye(3)[np.where(random.random((2, texts)) < 0.8, true, own)].sum(axis=0)
        return Coincidences.among(votes, np.full((texts, 1), 2.0))

    hits = []
    for trial in range(150):
        (draws,) = alphas([table(np.random.default_rng(trial), 120)], Bootstrap(range(120), 400, trial))
        # Two coders who each give the true class with a chance of 0.8, and guess otherwise, have 0.8².
        hits.append([low <= 0.64 <= high for low, high in (estimate(d, (-1, 1)).interval for d in draws.T)])
    assert np.mean(hits, axis=0).min() >= 0.91
