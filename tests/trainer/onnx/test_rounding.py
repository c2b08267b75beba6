import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from truegain.trainer.onnx.rounding import round_weights


def avx2_product(values, codes):
    """Bytes times int8 as x86 without VNNI does it: each two neighbouring products saturate at 16 bits."""
    products = values[:, :, None].astype(np.int64) * codes
    pairs = np.add.reduceat(products, np.arange(0, len(codes), 2), axis=1)
    return pairs.clip(-(2**15), 2**15 - 1).sum(axis=1)


@given(st.integers(1, 150), st.integers(0, 1000), st.sampled_from([0.0, 5.0, -5.0]))
def test_no_sum_can_saturate_without_vnni(rows, seed, shift):
    random = np.random.default_rng(seed)
    weight = (random.standard_t(3, (rows, 8)) + shift).astype(np.float32)
    codes, _ = round_weights(weight, random.normal(size=(20, rows)).astype(np.float32))
    largest = np.full((1, rows), 255)
    assert (avx2_product(largest, codes) == largest @ codes).all()


def test_plain_int8_would_saturate():
    largest, codes = np.full((1, 2), 255), np.full((2, 1), 127, dtype=np.int8)
    assert avx2_product(largest, codes) != largest @ codes


def test_products_of_unseen_inputs_are_closer_than_with_plain_rounding():
    random = np.random.default_rng(0)
    weight = random.normal(size=(160, 32)).astype(np.float32)
    inputs = (random.normal(size=(600, 20)) @ random.normal(size=(20, 160))).astype(np.float32)
    codes, scales = round_weights(weight, inputs[:300])
    ours, plain = (
        np.abs(inputs[300:] @ (rounded * scales - weight)).mean()
        for rounded in (codes, np.rint(weight / scales))
    )
    assert ours < 0.6 * plain


def test_dead_weights_and_inputs_give_zeros():
    codes, scales = round_weights(np.zeros((4, 3), np.float32), np.zeros((1, 4), np.float32))
    assert (codes * scales == 0).all()
