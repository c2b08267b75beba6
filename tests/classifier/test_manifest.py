from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax

from truegain.classifier import Manifest

LOGITS = np.array([[0.5, 1.0, -2.0], [-1.0, -3.0, -0.5], [900.0, -900.0, 0.0]])
OFFSETS = [0.0, 1.5, 0.25]


def test_the_first_format_opens():
    Path("truegain.json").write_text(
        '{"format": 1, "labels": ["a", "b"], "multi_label": false, "offsets": [0, 1.5], "max_length": 512}'
    )
    assert Manifest.read(Path()) == Manifest(["a", "b"], False, [0, 1.5], 512)


def test_offsets_move_the_label_and_not_the_probabilities():
    manifest = Manifest(["a", "b", "c"], False, OFFSETS, 8)
    assert manifest.probabilities(LOGITS) == pytest.approx(softmax(LOGITS - OFFSETS, axis=1))
    assert manifest.decide(LOGITS).nonzero()[1].tolist() == [1, 2, 0]


def test_several_labels_are_decided_one_by_one():
    manifest = Manifest(["a", "b", "c"], True, OFFSETS, 8)
    assert manifest.probabilities(LOGITS) == pytest.approx(expit(LOGITS - OFFSETS))
    assert manifest.decide(LOGITS).astype(int).tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 0]]
