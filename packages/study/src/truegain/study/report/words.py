"""How the report counts, lists and names things."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from truegain import evalkit, synthgen
from truegain.study.arms.design import BOTH, CONTROL, MODEL_LABELLED, SYNTHETIC
from truegain.study.arms.scores import TrainedArm


def shown(arm: str) -> str:
    """An arm's name for a reader, to whom "control" is a role that several arms have."""
    return "plain control" if arm == CONTROL else arm


def quoted(arm: str) -> str:
    return f"“{shown(arm)}”"


def kind_of_model(trained: TrainedArm) -> str:
    return "linear head" if trained.linear_head else "fine-tuned model"


def encoder_name(encoder: str) -> str:
    """A folder is named without those above it, which are no part of a paper."""
    return Path(encoder).resolve().name if Path(encoder).is_dir() else encoder


def counted(number: int, noun: str) -> str:
    """Such as "1 class" or "1,200 texts"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def listed(items: Iterable[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, final = [*items] or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def left_out(dropped: Mapping[str, int]) -> list[str]:
    """A sentence on the rows that were dropped, by reason. None if none were."""
    reasons = "; ".join(f"{reason} ({count:,})" for reason, count in dropped.items())
    return [f"Further rows were left out, each {reasons}."] if dropped else []


def with_interval(score: evalkit.Estimate) -> str:
    return f"{score:z.3f} (95% interval {score.interval[0]:z.3f} to {score.interval[1]:z.3f})"


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def price(cost: float | None) -> str:
    return "not known" if cost is None else synthgen.usd(cost) if cost else "none"


def rows_of(source: str) -> str:
    """What a source adds, such as "synthetic rows (keyless)"."""
    if source in (MODEL_LABELLED, BOTH):
        return f"{source} rows"
    return source.replace(SYNTHETIC, f"{SYNTHETIC} rows", 1)
