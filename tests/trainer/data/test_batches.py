from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.errors import TruegainError
from truegain.trainer import Settings
from truegain.trainer.data.batches import micro_batches, shuffled_batches

LENGTHS = st.lists(st.integers(2, 512), min_size=1, max_size=80).map(np.array)


@given(LENGTHS, st.integers(1, 20), st.integers(0, 40))
def test_an_epoch_holds_every_example_once_and_can_be_entered_at_any_step(lengths, size, start):
    epoch = -(-len(lengths) // size)
    batches = [batch.tolist() for batch in islice(shuffled_batches(lengths, size, seed=1), 2 * epoch + 45)]
    assert sorted(np.concatenate(batches[epoch : 2 * epoch])) == list(range(len(lengths)))
    resumed = islice(shuffled_batches(lengths, size, seed=1, start=start), 5)
    assert [batch.tolist() for batch in resumed] == batches[start : start + 5]


@given(LENGTHS, st.integers(1, 2000))
def test_micro_batches_cover_a_batch_within_their_limit(lengths, limit):
    parts = list(micro_batches(np.arange(len(lengths)), lengths, limit))
    assert sorted(np.concatenate(parts)) == list(range(len(lengths)))
    assert all(len(part) == 1 or len(part) * lengths[part].max() <= limit for part in parts)


@pytest.mark.parametrize(
    ("settings", "examples", "ends"),
    [
        (Settings(), 800, [75, 150, 225, 300]),
        (Settings(), 2400, [150, 300, 450, 600]),
        (Settings(), 12_800, [300, 600, 900, 1200]),
        (Settings(), 100, [50, 100, 150, 200]),
        (Settings(epochs=2), 100, [7, 14]),
        (Settings(steps=120, epochs=3), 100_000, [40, 80, 120]),
        (Settings(steps=2), 100, [1, 2]),
    ],
)
def test_the_budget_is_cut_into_rounds(settings, examples, ends):
    assert settings.plan(examples, width=384).round_ends == ends


def test_synthetic_rows_add_steps_for_the_epochs_that_hold_them():
    staged, mixed = (Settings(method=method).plan(8000, 3200, width=384) for method in (None, "mixed"))
    assert (staged.batch_size, staged.steps, staged.second_stage) == (32, 900, 450)
    assert (mixed.steps, mixed.second_stage) == (1050, 0)


def test_half_of_a_narrow_encoder_is_frozen_but_six_layers_are_trained():
    assert [Settings().frozen(layers, 384) for layers in (4, 8, 12, 24)] == [0, 2, 6, 12]
    assert Settings().frozen(12, 768) == 0
    with pytest.raises(TruegainError, match="has 12 layers"):
        Settings(frozen_layers=12).frozen(12, 384)


def test_xlm_r_keeps_the_small_batch_and_its_rate_on_a_corpus_of_widmanns_size():
    assert [Settings().plan(size, width=768).batch_size for size in (5_359, 31_999, 32_000)] == [16, 16, 64]
    assert [Settings().peak_rate(768, batch) for batch in (16, 32, 64, 256)] == [3e-5, 4.2e-5, 6e-5, 6e-5]


def test_the_papers_recipe_trains_xlm_r_at_the_papers_rate():
    assert Settings().peak_rate(768, 16) == 3e-5
    assert Settings(recipe="paper").peak_rate(768, 32) == 2e-5


@pytest.mark.parametrize(
    "wrong", [{"recipe": "best"}, {"steps": 0}, {"learning_rate": float("nan")}, {"seed": 2**64}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(TruegainError, match=next(iter(wrong))):
        Settings(**wrong)
