"""What every_command.py measures, the most telling first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.every_command_inputs import FILLS, SENTENCES, SYNTHETIC

SIZES = {"small": 0.1, "paper": 1.0, "ten": 10.0}
_LOAD = "core.corpus:Corpus.load"
_WRITE = "core.jsonl:write_frame"
_SPLIT = "core.splits:assign_splits"
_NEURAL = (0.05, 0.2)


@dataclass(frozen=True)
class Job:
    """In `command`, {i.NAME} is an input of the size at hand, and other fields are the `Bench`'s."""

    name: str
    command: str
    api: tuple[str, ...]
    """The functions that do the command's work, as MODULE:NAME under `truegain`."""
    scales: tuple[float, ...] = tuple(SIZES.values())
    unit: str = ""
    """What the rate counts, where a model sets the pace."""
    count: Callable[[float, dict[str, Any]], float] | None = None
    """How many of those a run has done, from its scale and its JSON."""
    exit_codes: tuple[int, ...] = (0,)

    def sizes(self, longer: float) -> dict[str, float]:
        """A job with a rate has only a short run, which counts as small, and a long one."""
        scales = (self.scales[0], self.scales[1] * longer) if self.count else self.scales
        return dict(zip(SIZES, scales, strict=False))


def _sentences(scale: float, _: object) -> float:
    return SENTENCES * scale


_PAIR = "--baseline {i.baseline} --augmented {i.augmented}"
_LLM = "--base-url {url} --model gpt-4o --max-cost 10000"
_SIX = " ".join(f"--label {label}" for label in FILLS)
_PARSER = "--spacy-model {parser}"
_STUDY = (_LOAD, "study.running:run_study")
_GENERATE = (_LOAD, "synthgen.generation:generate")

JOBS = [
    Job("corpus import", "corpus import {i.codings} --out out.jsonl", (_LOAD, _WRITE)),
    Job("corpus split", "corpus split {i.unsplit} --out out.jsonl", (_LOAD, _SPLIT, _WRITE)),
    Job(
        "corpus balance",
        "corpus balance {i.corpus} --variant 2b --synthetic {i.synthetic} --out out.jsonl",
        (_LOAD, _SPLIT, "core.variants:balance", "core.jsonl:write_rows"),
    ),
    Job("corpus stats", "corpus stats {i.unsplit}", (_LOAD, "core.stats:describe")),
    # Among so many synthetic rows some are near copies of a held-out row, which is a fault.
    Job(
        "corpus check",
        "corpus check {i.corpus} --synthetic {i.synthetic}",
        (_LOAD, "core.checks:check"),
        exit_codes=(0, 1),
    ),
    Job("evalkit score", "evalkit score {i.baseline}", (_LOAD, "evalkit.scoring:score")),
    Job("evalkit effect", f"evalkit effect {_PAIR}", (_LOAD, "evalkit.effects:effect")),
    Job(
        "evalkit leakage",
        "evalkit leakage {i.corpus} --synthetic {i.synthetic}",
        (_LOAD, "evalkit.leaks:leakage"),
    ),
    Job(
        "evalkit errors",
        f"evalkit errors {_PAIR} --synthetic {{i.synthetic}}",
        (_LOAD, "evalkit.error_analysis:errors"),
    ),
    Job(
        "evalkit shares",
        "evalkit shares {i.predicted} --gold {i.baseline} --by party,year",
        (_LOAD, "evalkit.class_shares:shares"),
    ),
    Job("truegain study, the sample", f"truegain study {_PARSER}", _STUDY, (0,)),
    Job(
        "synthgen generate, loopback",
        f"synthgen generate --data {{i.corpus}} {_SIX} --n {{i.rows_a_class}} {_LLM}",
        _GENERATE,
    ),
    Job(
        "lingmetrics compare",
        f"lingmetrics compare {{i.corpus}} {{i.synthetic}} {_PARSER}",
        (_LOAD, "lingmetrics.comparison:compare"),
        (0.1, 1),
        "distinct sentences",
        lambda scale, _: (SENTENCES + SYNTHETIC) * scale,
    ),
    Job(
        "lingmetrics profile",
        f"lingmetrics profile {{i.corpus}} {_PARSER}",
        (_LOAD, "lingmetrics.corpus_profile:profile"),
        (0.1, 1),
        "distinct sentences",
        _sentences,
    ),
    Job(
        "trainer train",
        "trainer train {i.widmann} --encoder {encoder} --epochs 1 --steps {i.steps} --batch-size 16 "
        "--no-export --out model",
        ("trainer.training:train",),
        _NEURAL,
        "sentences",
        lambda _, result: 16 * result["steps"],
    ),
    Job("trainer export", "trainer export {model} --out {export}", ("trainer.exporting:export",), (0,)),
    Job(
        "trainer predict",
        "trainer predict {exported} {i.speeches} --out out.jsonl",
        ("trainer.predicting:predict",),
        (0.05, 0.5),
        "sentences",
        _sentences,
    ),
    Job(
        "trainer distill",
        "trainer distill {exported} --data {i.widmann} --unlabelled {i.speeches} --steps {i.steps} "
        "--out model",
        ("trainer.distilling:distill",),
        # A student starts from nothing, and collapses in fewer steps.
        (0.25, 0.5),
        "unlabelled sentences",
        _sentences,
    ),
    Job(
        "synthgen generate, keyless",
        "synthgen generate --data {i.widmann} --label anger --n {i.rewrites} --mask-model {mask_model}",
        _GENERATE,
        _NEURAL,
        "rows",
        lambda _, result: result["rows"],
    ),
    Job("truegain init", "truegain init {i.codings}", ("study.starting:init_project",)),
    Job(
        "synthgen fill, loopback",
        f"synthgen fill --data {{i.corpus}} {_LLM}",
        (*_GENERATE, "synthgen.generation:fill_sizes"),
    ),
    Job(
        "truegain study, tiny encoder",
        f"truegain study {{i.corpus}} --synthetic {{i.synthetic}} --encoder {{tiny}} --steps 20 {_PARSER}",
        _STUDY,
        (0.1, 1),
    ),
    Job(
        "trainer train, tiny encoder",
        "trainer train {i.corpus} --synthetic {i.synthetic} --encoder {tiny} --epochs 1 --steps 20 "
        "--out model",
        ("trainer.training:train",),
    ),
    Job(
        "truegain study --dry-run",
        "truegain study {i.corpus} --synthetic {i.synthetic} --encoder {tiny} --dry-run",
        (_LOAD, "study.duration:estimate"),
    ),
]
