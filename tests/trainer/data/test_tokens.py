"""The spelling that is compiled into the tokenizer, and texts of any length."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from tokenizers import Tokenizer, models

from truegain.classifier.windows import Windows
from truegain.core.text.spelling import Spelling
from truegain.trainer.data.tokens import Tokens, compile_spelling
from truegain.trainer.loop.steps import Examples


@pytest.mark.parametrize(
    "spelling", [Spelling(), Spelling(True), Spelling(False, True), Spelling(True, True)]
)
@given(text=st.text("aAäÄßẞİжЖ15 \t\n\xa0.,!?-–„“'€+^§%😀\u0308"))
@example(text="ΟΔΟΣ, ΣΟΦΟΣ!")
def test_a_saved_tokenizer_spells_as_the_corpus_does(spelling, text):
    tokenizer = Tokenizer(models.BPE())
    compile_spelling(tokenizer, spelling)
    assert Tokenizer.from_str(tokenizer.to_str()).normalizer.normalize_str(text) == spelling.apply(text)


def test_a_long_text_is_taught_whole_and_weighs_as_much_as_a_short_one(quick):
    texts = ["Angst", "Wir haben Angst " * 40, ""]
    tokens = Tokens.of(texts, Windows.load(Path(quick.encoder), 32))
    data = SimpleNamespace(
        targets=csr_array(np.eye(3)),
        weights=np.ones(3),
        repeats=np.array([1, 1, 2]),
        synthetic=np.zeros(3, bool),
        partial=np.zeros(3, bool),
    )
    examples = Examples.of(tokens, data)
    whole = Tokenizer.from_file(str(Path(quick.encoder, "tokenizer.json"))).encode(texts[1]).ids[1:-1]

    windows = np.split(tokens.ids, tokens.starts[1:])[1:-1]
    assert np.concatenate([window[1:-1] for window in windows]).tolist() == whole
    assert len(windows) > 3
    assert tokens.lengths.max() <= 32
    assert examples.weights @ examples.targets == pytest.approx(np.array([1, 1, 2]) * (len(tokens) + 1) / 4)
