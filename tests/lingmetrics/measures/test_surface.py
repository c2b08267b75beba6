import math
from unittest.mock import Mock

import numpy as np
import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.text.spelling import Spelling
from truegain.lingmetrics import compare, profile
from truegain.lingmetrics.measures.catalogue import MEASURES


def shares(texts, spelling):
    corpora = Mock(written=texts, human_spelling=spelling, once=lambda compute: compute(corpora))
    marks = {key: each.rate(corpora) for key, each in MEASURES.items() if each.group == "marks"}
    return {key: rate.over(np.arange(len(texts))) for key, rate in marks.items()}


def test_each_share_is_that_of_the_rows_with_such_a_mark():
    texts = ["@anna @ben Na?", "so #müde 😴", "schau URL |LBR| da", "@anna ach"]
    expected = {"mentions": 2, "hashtags": 1, "links": 1, "emoji": 1, "placeholders": 1}
    expected |= {"capitals": 2, "punctuation": 4}
    assert shares(texts, Spelling()) == {key: rows / 4 for key, rows in expected.items()}


def test_capitals_are_not_measured_in_a_script_or_a_corpus_without_them():
    chinese = shares(["今天天气很好。", "我买了iPhone手机#开心#"], Spelling())
    assert math.isnan(chinese["capitals"]) and chinese["hashtags"] == 0.5
    assert math.isnan(shares(["Wir haben Angst."], Spelling(lowercased=True))["capitals"])


def test_too_few_mentions_and_too_many_emoji_are_findings(halves, alike):
    human = [
        row.replace(text="@USER " * (n % 3 > 0) + row.text) for n, row in enumerate(halves[0].rows[:300])
    ]
    synthetic = [row.replace(text=row.text + " 😀" * (n % 2)) for n, row in enumerate(halves[1].rows[:100])]
    result = compare(Corpus.of(human), Corpus.of(synthetic), pairs=10).to_dict()
    assert result["marks"]["original"]["mentions"] == pytest.approx(2 / 3)
    assert result["marks"]["synthetic"]["emoji"] == pytest.approx(0.5, abs=0.04)
    verdicts = [result["measures"][key]["verdict"] for key in ("mentions", "emoji", "links")]
    assert verdicts == ["lower", "higher", "within"]
    assert any(finding.startswith("Fewer of its rows have mentions") for finding in result["findings"])


def test_synthetic_text_that_lacks_the_capitals_of_human_text_is_different(halves, alike):
    lowered = Corpus.of(row.replace(text=row.text.lower()) for row in halves[1].rows[:60])
    [finding] = compare(Corpus.of(halves[0].rows[:120]), lowered, pairs=10).findings
    assert finding.startswith("Fewer of its rows have capitals")


def test_marks_that_an_unpunctuated_corpus_cannot_show_are_not_zero():
    found = shares(["@anna so #müde 😴 https://example.org", "Ach"], Spelling(unpunctuated=True))
    assert {key: share for key, share in found.items() if not math.isnan(share)} == {
        "emoji": 0.5,
        "capitals": 0.5,
    }


def test_a_lower_cased_copy_is_not_credited_with_the_capitals_of_its_original(halves, alike):
    human = Corpus.of(halves[0].rows[:5])
    lowered = Corpus.of(row.replace(text=row.text.lower()) for row in human.rows)
    marks = compare(human, lowered, pairs=10).to_dict()["marks"]
    assert (marks["original"]["capitals"], marks["synthetic"]["capitals"]) == (1, 0)


def test_an_emoticon_tells_two_sentences_apart():
    texts = ["Wieder Montag :)", "Wieder Montag :(", "wieder Montag! :("]
    described = profile(Corpus.of(Row(text=text) for text in texts), spacy_model="de_core_news_sm")
    assert (described.whole.sentences, described.duplicates.repeated_rows) == (2, 1)
