"""The ways to use synthetic rows. Light to import, for `--help`."""

from dataclasses import dataclass
from typing import Literal

MethodName = Literal[
    "mixed",
    "down-weighted",
    "two-stage",
    "soft-two-stage",
    "relabelled",
    "relabelled-two-stage",
    "filtered",
    "adversarial",
]


@dataclass(frozen=True)
class Method:
    description: str
    weight: float = 1.0
    """Of a synthetic row's loss, against a human row's."""
    staged: bool = False
    """Whether the second half of the steps sees human rows alone."""
    soft: bool = False
    """Whether a row is taught the votes that coders gave, on average, to human sentences of its label."""
    teacher: Literal["relabels", "filters"] | None = None
    """What a model that was trained on human rows does to the synthetic ones."""
    adversary: bool = False
    """Whether the encoder is also taught to hide a row's origin."""


METHODS: dict[MethodName, Method] = {
    "mixed": Method("mixed in"),
    "down-weighted": Method("mixed in at a lower weight", weight=0.3),
    "two-stage": Method("used in the first half of training", staged=True),
    "soft-two-stage": Method("used in the first half of training, with soft labels", staged=True, soft=True),
    "relabelled": Method("relabelled by a teacher and mixed in", teacher="relabels"),
    "relabelled-two-stage": Method(
        "relabelled by a teacher and used in the first half of training", staged=True, teacher="relabels"
    ),
    "filtered": Method("mixed in where a teacher agrees with their label", teacher="filters"),
    "adversarial": Method("mixed in, against a head that guesses each row's origin", adversary=True),
}
DEFAULT_METHOD: MethodName = "soft-two-stage"
