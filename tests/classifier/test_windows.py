import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from truegain.classifier.windows import Windows, pool_windows


@given(st.lists(st.integers(2, 9), max_size=100), st.integers(3, 20))
def test_windows_fit_and_drop_nothing(ids, max_length):
    tokenizer = Tokenizer(models.WordLevel({str(number): number for number in range(10)}, unk_token="9"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("1", 1), ("0", 0))
    tokenizer.enable_truncation(4)
    [windows] = Windows(tokenizer, max_length).split([" ".join(map(str, ids))])
    assert [number for window in windows for number in window[1:-1]] == ids
    assert {(window[0], window[-1]) for window in windows} == {(0, 1)}
    assert max(map(len, windows)) <= min(max_length, min(map(len, windows)) + 1)


def test_one_label_takes_the_mean_and_several_the_maximum():
    logits = np.array([[1.0, -4.0], [3.0, 2.0], [5.0, 6.0]])
    assert pool_windows(logits, [2, 1], multi_label=False).tolist() == [[2, -1], [5, 6]]
    assert pool_windows(logits, [2, 1], multi_label=True).tolist() == [[3, 2], [5, 6]]
