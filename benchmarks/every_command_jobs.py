"""What every_command.py measures."""

from dataclasses import dataclass

from benchmarks.every_command_inputs import FILLS, PICKED

SIZES = {"small": 0.1, "paper": 1.0, "ten": 10.0}
RUNS = ("help", "small", "paper", "fixed", "busy", "ten")
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Job:
    """In `command`, {i.NAME} is an input of the size at hand, and other fields are the `Bench`'s."""

    name: str
    command: str
    api: tuple[str, ...]
    """The functions that do the command's work, as MODULE:NAME under `truegain`."""
    scales: tuple[float, ...] = tuple(SIZES.values())
    work: str = ""
    """For a job of one size, what it does."""
    busy: bool = False
    """Whether it is long and uses several cores, and so is also timed with one of them taken."""
    exit_codes: tuple[int, ...] = (0,)

    @property
    def usual_scale(self) -> float:
        return self.scales[0] if self.work else SIZES["paper"]

    def scale_for(self, run: str) -> float | None:
        """The size at which the job takes part in one of `RUNS`, if it does."""
        if run in SIZES:
            return SIZES[run] if SIZES[run] in self.scales and not self.work else None
        return self.usual_scale if (run == "busy" and self.busy) or (run == "fixed" and self.work) else None


_LOAD = "core.corpus:Corpus.load"
_WRITE = "core.storage.jsonl:write_frame"
_STUDY = (_LOAD, "study.run:run_study")
_GENERATE = (_LOAD, "synthgen.generation:generate")
_TRAIN = ("trainer.training:train",)

_BOTH = "{i.corpus} --synthetic {i.synthetic}"
_PAIR = "--baseline {i.baseline} --augmented {i.augmented}"
_LLM = "--base-url {url} --model gpt-4o --max-cost 10000"
_SIX = " ".join(f"--label {label}" for label in FILLS)
_PARSER = "--spacy-model {parser}"

JOBS = [
    Job("truegain init", "truegain init {i.codings}", ("study.init:init_project",)),
    Job("corpus import", "corpus import {i.codings} --out out.jsonl", (_LOAD, _WRITE)),
    Job(
        "corpus split",
        "corpus split {i.unsplit} --out out.jsonl",
        (_LOAD, "core.splits:assign_splits", _WRITE),
    ),
    Job(
        "corpus balance",
        f"corpus balance {_BOTH} --variant 2b --out out.jsonl",
        (_LOAD, "core.variants:balance", "core.storage.jsonl:write_rows"),
    ),
    Job("corpus stats", "corpus stats {i.unsplit}", (_LOAD, "core.stats:describe")),
    # Among so many synthetic rows some are near copies of a held-out row, which is a fault.
    Job("corpus check", f"corpus check {_BOTH}", (_LOAD, "core.checks:check"), busy=True, exit_codes=(0, 1)),
    Job(
        "corpus pick",
        f"corpus pick {{i.predicted}} --for doubt --n {PICKED} --data {{i.corpus}} --out out.xlsx",
        (_LOAD, "core.pick:pick"),
        busy=True,
    ),
    Job(
        "corpus add", "corpus add {i.sheet} --to {i.corpus} --out out.jsonl", (_LOAD, "core.add:add", _WRITE)
    ),
    Job("evalkit score", "evalkit score {i.baseline}", (_LOAD, "evalkit.scoring:score")),
    Job("evalkit effect", f"evalkit effect {_PAIR}", (_LOAD, "evalkit.effects:effect"), busy=True),
    Job("evalkit leakage", f"evalkit leakage {_BOTH}", (_LOAD, "evalkit.leaks:leakage")),
    Job(
        "evalkit errors",
        f"evalkit errors {_PAIR} --synthetic {{i.synthetic}}",
        (_LOAD, "evalkit.error_analysis:errors"),
    ),
    Job(
        "evalkit shares",
        "evalkit shares {i.predicted} --gold {i.baseline} --by party,year",
        (_LOAD, "evalkit.class_shares:shares"),
        busy=True,
    ),
    Job("evalkit agreement", "evalkit agreement {i.corpus}", (_LOAD, "evalkit.coder_agreement:agreement")),
    Job(
        "synthgen label",
        f"synthgen label {{i.pool}} --data {{i.corpus}} {_LLM}",
        (_LOAD, "synthgen.labelling:label"),
        busy=True,
    ),
    Job(
        "synthgen generate",
        f"synthgen generate --data {{i.corpus}} {_SIX} --n {{i.rows_a_class}} {_LLM}",
        _GENERATE,
    ),
    Job(
        "synthgen fill",
        f"synthgen fill --data {{i.corpus}} {_LLM}",
        (*_GENERATE, "synthgen.generation:fill_sizes"),
        busy=True,
    ),
    Job(
        "lingmetrics compare",
        f"lingmetrics compare {{i.corpus}} {{i.synthetic}} {_PARSER}",
        (_LOAD, "lingmetrics.comparison:compare"),
        (0.1, 1),
        busy=True,
    ),
    Job(
        "lingmetrics profile",
        f"lingmetrics profile {{i.corpus}} {_PARSER}",
        (_LOAD, "lingmetrics.corpus_profile:profile"),
        (0.1, 1),
    ),
    Job(
        "trainer train, tiny encoder",
        f"trainer train {_BOTH} --encoder {{tiny}} --epochs 1 --steps 20 --out model",
        _TRAIN,
    ),
    Job(
        "truegain study --dry-run",
        f"truegain study {_BOTH} --encoder {{tiny}} --dry-run",
        (_LOAD, "study.plan:estimate"),
    ),
    Job(
        "trainer train",
        "trainer train --encoder {encoder} --epochs 1 --steps 100 --no-export --out model",
        _TRAIN,
        (0,),
        "100 steps on the sample",
        busy=True,
    ),
    Job(
        "trainer export",
        "trainer export {trained} --out model",
        ("trainer.exporting:export",),
        (0,),
        "that model",
        busy=True,
    ),
    Job(
        "trainer predict",
        "trainer predict {exported} {i.speeches} --out out.jsonl",
        ("trainer.predicting:predict",),
        (0.1,),
        "1,962 sentences",
        busy=True,
    ),
    Job(
        "trainer distill",
        "trainer distill {exported} --data {sample} --unlabelled {i.speeches} --steps 300 --out model",
        ("trainer.distilling:distill",),
        (0.1,),
        "300 steps, with those sentences",
        busy=True,
    ),
    Job(
        "trainer train --linear",
        "trainer train --linear --encoder {encoder} --no-export --out model",
        _TRAIN,
        (0,),
        "the sample, without the export",
        busy=True,
    ),
    Job(
        "synthgen generate, no LLM",
        "synthgen generate --label anger --n 50",
        _GENERATE,
        (0,),
        "50 rows by word replacement",
        busy=True,
    ),
    Job(
        "truegain study --quick",
        f"truegain study --quick {_PARSER}",
        _STUDY,
        (0,),
        "the sample",
        busy=True,
    ),
    Job("truegain study, fine-tuned", f"truegain study {_PARSER}", _STUDY, (0,), "the sample"),
]
