from truegain.core.contract import Row
from truegain.core.votes import pool


def test_a_repeated_sentences_votes_are_averaged():
    (sentence,) = pool(
        [
            Row(text="Das ist bitter.", votes={"anger": 3, "sadness": 2, "fear": 1}, coders=5),
            Row(text="das ist bitter", votes={"anger": 1, "sadness": 4}, coders=5),
        ]
    )
    assert sentence.votes == {"anger": 2, "sadness": 3, "fear": 0.5}
    assert sentence.label == "sadness"
    # Fear has one vote in ten, which is less than one coder in five.
    assert sentence.labels == ["anger", "sadness"]


def test_a_tie_has_no_label():
    (sentence,) = pool([Row(text="Na gut.", label="joy"), Row(text="Na gut.", label="hope")])
    assert sentence.label is None


def test_a_synthetic_copy_casts_no_vote_on_a_human_sentence():
    rows = [Row(text="Na gut.", label="joy"), Row(text="Na gut.", label="hope", origin="synthetic")]
    assert [sentence.label for sentence in pool([*rows, Row(text="Na gut.")])] == ["joy", "hope"]
