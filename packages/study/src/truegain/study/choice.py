"""All that a study chooses. It is chosen on validation rows, before any test score is looked at."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from truegain.study.arms import CONTROL, MODEL_1, MODEL_2B
from truegain.study.fitting import Fitted
from truegain.study.supply import Source
from truegain.trainer import DEFAULT_METHOD


def best(arms: Iterable[Fitted]) -> Fitted:
    return max(arms, key=lambda fitted: fitted.merit)


def shortlist(arms: Mapping[str, Fitted], sources: Sequence[Source]) -> set[str]:
    """The paper's pair, the plain and the best other control, each source's default and best, the doses."""
    ranked = [fitted.arm for fitted in sorted(arms.values(), key=lambda fitted: -fitted.merit)]
    others = [arm for arm in ranked if arm.kind in ("paper", "control") and not arm.source]
    chosen = {MODEL_1, CONTROL, *[arm.name for arm in others if arm.name not in (MODEL_1, CONTROL)][:1]}
    chosen |= {arm.name for arm in ranked if arm.kind == "dose"}
    for source in sources:
        own = [arm.name for arm in ranked if arm.source == source.name and arm.kind != "dose"]
        chosen |= {source.arm(MODEL_2B), source.arm(DEFAULT_METHOD), *own[:1]}
    return chosen & arms.keys()


@dataclass(frozen=True)
class Choice:
    control: Fitted
    """The best arm without synthetic rows, which may be the linear one."""
    encoder_control: Fitted
    """The best of them that has the challenger's encoder."""
    challenger: Fitted
    """The best arm with synthetic rows. It is one of a failed file only if there is no other."""
    winner: Fitted
    """The best arm that has an encoder to export."""

    @classmethod
    def among(cls, arms: Iterable[Fitted]) -> "Choice":
        """An arm that was only screened does not compete: one lucky seed would beat a mean of several."""
        arms = [fitted for fitted in arms if fitted.arm.kind != "dose"]
        seeds = max(len(fitted.runs) for fitted in arms)
        rivals = [fitted for fitted in arms if len(fitted.runs) == seeds or fitted.arm.kind == "linear"]
        # A file that failed the test of independence inflates the validation score too.
        sound = [fitted for fitted in rivals if fitted.arm.synthetic_check != "failed"]
        encoders = [fitted for fitted in sound if fitted.arm.kind != "linear"]
        augmented = [fitted for fitted in sound if fitted.arm.uses_synthetic]
        return cls(
            control=best(fitted for fitted in rivals if not fitted.arm.uses_synthetic),
            encoder_control=best(fitted for fitted in encoders if not fitted.arm.uses_synthetic),
            challenger=best(augmented or (fitted for fitted in rivals if fitted.arm.uses_synthetic)),
            # In a tie, the simpler model wins.
            winner=best(sorted(encoders, key=lambda fitted: fitted.arm.uses_synthetic)),
        )
