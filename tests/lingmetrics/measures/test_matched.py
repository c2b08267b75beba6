import math

import pytest

from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.lingmetrics import compare
from truegain.lingmetrics.measures.catalogue import MEASURES


def differing(comparison):
    return {key: each.verdict for key, each in comparison.matched.measures.items() if each.differs}


def test_two_parts_of_one_corpus_are_not_different_on_any_measure(alike):
    assert list(alike.matched.measures) == list(MEASURES)
    assert (alike.different, alike.findings) == (False, [])


def test_a_sample_is_the_synthetic_rows_or_half_the_human_ones(halves, alike):
    for label, size in alike.matched.sizes.items():
        human, synthetic = (sum(row.label == label for row in half.rows) for half in halves)
        assert size == min(synthetic, human // 2)


def test_size_alone_moves_the_papers_ttr_but_not_the_one_at_equal_token_counts(halves, alike):
    result = compare(halves[0], Corpus.of(halves[1].rows[:80]), pairs=200)
    assert result.whole.synthetic.ttr > 1.5 * result.whole.original.ttr
    assert result.different is False


def test_another_mix_of_labels_is_no_difference(halves, alike):
    neutral = Corpus.of(row for row in halves[1].rows if row.label == "no emotion")
    assert compare(halves[0], neutral, pairs=200).different is False


def test_short_sentences_are_found_short_and_flat(halves, alike):
    short = Corpus.of(row for row in halves[1].rows if len(row.text.split()) < 11)
    expected = {"row_length": "lower", "length_spread": "lower", "tree_depth": "lower"}
    assert differing(compare(halves[0], short, pairs=200)).items() >= expected.items()


@pytest.fixture
def formulaic(halves, alike):
    """Every second of 200 rows opens in the same way."""
    rows = halves[1].rows[:200]
    opened = [row.replace(text=f"Zutiefst bewegt: {row.text}") for row in rows[:100]]
    return compare(halves[0], Corpus.of(opened + rows[100:]), pairs=200)


def test_a_formula_is_overused_with_its_share_and_examples(formulaic):
    [opening] = formulaic.matched.overused["openings"]
    assert (opening.pattern, opening.share, opening.human_share) == ("zutiefst bewegt", 0.5, 0)
    assert [example[:16] for example in opening.examples] == ["Zutiefst bewegt:"] * 2
    assert differing(formulaic)["openings"] == "lower"
    assert any('"zutiefst bewegt" (50.0% of sentences, against 0.0%)' in each for each in formulaic.findings)


def test_the_detector_finds_the_formula_and_no_more(formulaic):
    # Half the rows are sure and half a guess: 0.5 * 1 + 0.5 * 0.5.
    assert formulaic.matched.measures["detector_auc"].synthetic == pytest.approx(0.75, abs=0.07)
    assert "zutiefst bewegt" in [giveaway.feature for giveaway in formulaic.matched.giveaways[:5]]


def test_the_detector_gains_nothing_from_what_only_one_request_shares(halves, alike):
    def auc(request):
        rows = [
            row.replace(text=f"{row.text} Xa{n // 5}", provenance=Provenance(request=request(n)))
            for n, row in enumerate(halves[1].rows[:150])
        ]
        human = Corpus.of(r.replace(text=f"{r.text} Ya{n}") for n, r in enumerate(halves[0].rows[:450]))
        return compare(human, Corpus.of(rows), pairs=10).matched.measures["detector_auc"].synthetic

    assert auc(lambda n: str(n // 5)) < 0.6 < auc(lambda n: None)


def test_repeats_near_duplicates_and_copies_are_counted(halves, alike):
    own = [row for row in halves[1].rows if len(row.text) > 80][:60]
    near = [row.replace(text=row.text + " Ja.") for row in own[:15]]
    texts = [row.text for row in own + own[30:] + near + halves[0].rows[:20]]
    human = Corpus.of(Row(text=row.text) for row in halves[0].rows[:400])
    result = compare(human, Corpus.of(Row(text=text) for text in texts), pairs=200)
    assert (result.duplicates.repeated_rows, result.duplicates.near_duplicates) == (30, 30)
    assert result.copies.rows == 20
    assert result.matched.measures["repeated_rows"].synthetic == pytest.approx(30 / 125)
    # A human sample holds 125 of the 400 rows, and so that share of the 20 copied ones.
    assert result.matched.measures["copied_rows"].synthetic == pytest.approx(20 / 400, abs=0.01)
    assert {"repeated_rows", "near_duplicates"} <= differing(result).keys()


def test_a_copy_of_the_human_corpus_is_different(halves, alike):
    result = compare(halves[0], halves[0], pairs=200)
    assert (differing(result), result.copies.rows) == ({"copied_rows": "higher"}, 900)
    assert result.findings[0].endswith("In the whole file: 900 of 900 rows.")


def test_rewrites_share_too_many_words_and_trees_with_human_text(halves, alike):
    human = Corpus.of(halves[0].rows[:200])
    result = compare(human, Corpus.of(r.replace(text=f"{r.text} Ja!") for r in human.rows), pairs=200)
    assert differing(result).items() >= {"jaccard": "higher", "nearest_ted": "lower"}.items()


def test_many_rows_of_one_sentence_are_different_not_too_few(halves, alike):
    text = halves[1].rows[0].text
    result = compare(halves[0], Corpus.of(Row(text=text) for _ in range(100)), pairs=10)
    assert result.different
    assert differing(result) == {"repeated_rows": "higher"}


def test_repeating_human_rows_as_votes_moves_no_sentence_measure(halves, alike):
    votes = Corpus.of(Row(text=row.text, label=row.label) for row in halves[0].rows for _ in range(5))
    result = compare(votes, halves[1], pairs=2000)
    assert (result.different, result.matched.sizes) == (False, alike.matched.sizes)
    assert math.isclose(result.whole.original.ttr, alike.whole.original.ttr / 5)


def test_the_seed_decides_everything(halves, alike):
    # Under another name, the comparison is made afresh.
    again = compare(halves[0], Corpus.of(halves[1].rows, name="renamed"), pairs=2000)
    assert (again.whole, again.matched) == (alike.whole, alike.matched)
    assert compare(*halves, pairs=2000, seed=1).whole.ted != alike.whole.ted


def test_rows_for_votes_excuse_no_repetition(halves, alike):
    def as_votes(rows):
        labels = ((row.text, label) for row in rows for label in [row.label] * 4 + ["hope"])
        return Corpus.of(Row(text=text, label=label) for text, label in labels)

    votes, own = as_votes(halves[0].rows), halves[1].rows[:150]
    assert differing(compare(votes, Corpus.of(r.replace(id="") for r in own + own[:40]), pairs=10)) == {
        "repeated_rows": "higher"
    }
    assert compare(votes, as_votes(halves[1].rows), pairs=10).different is False
