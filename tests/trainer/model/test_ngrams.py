from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from tokenizers import Tokenizer, models

from truegain.trainer.data.tokens import Tokens
from truegain.trainer.model.ngrams import Ngrams, count_ngrams
from truegain.trainer.onnx.ngrams import BUCKETS, token_letters

PIECES = ["▁", "▁an", "gst", "▁Mut", "i", "g", "▁wir", "恐", "▁übermäßig"]
LETTERS = token_letters(Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES])))


def counted(windows, orders):
    return count_ngrams(Tokens.of_windows([[window] for window in windows]), LETTERS, orders)


def spelled(window):
    return "".join(PIECES[token] for token in window).lower()


def bucket(ngram):
    return 1 + sum(ord(letter) * 65_599**power for power, letter in enumerate(reversed(ngram))) % BUCKETS


@given(st.lists(st.lists(st.integers(0, len(PIECES) - 1), min_size=1, max_size=30), min_size=1, max_size=5))
def test_ngrams_are_those_of_the_text_however_it_is_cut_and_padded(windows):
    counts = counted(windows, (1, 3, 4))
    for row, text in enumerate(map(spelled, windows)):
        expected = Counter(bucket(text[i : i + n]) for n in (1, 3, 4) for i in range(len(text) - n + 1))
        assert dict(zip(counts[[row]].indices, counts[[row]].data, strict=True)) == expected


def test_without_repeats_the_features_are_the_tf_idf_of_scikit_learn():
    windows = [[6, 1, 2], [1, 2, 3], [3, 4, 5, 8], [6, 3], [7]]
    counts = counted(windows, (3,))
    oracle = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), min_df=2)
    expected = oracle.fit_transform(map(spelled, windows)).toarray()
    order = np.argsort([bucket(ngram) for ngram in oracle.get_feature_names_out()])
    assert Ngrams.of(counts, 100).features(counts).toarray() == pytest.approx(expected[:, order])


def test_the_commonest_ngrams_are_kept():
    assert Ngrams.of(counted([[4, 5], [4, 5], [5]], (1,)), 1).buckets.tolist() == [bucket("g")]


def test_word_pieces_get_the_marker_that_starts_a_word_and_special_tokens_are_one():
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "An": 1, "##gst": 2}))
    tokenizer.add_special_tokens(["[UNK]"])
    assert ["".join(map(chr, row[row > 0])) for row in token_letters(tokenizer)] == ["▁", "▁an", "gst"]
