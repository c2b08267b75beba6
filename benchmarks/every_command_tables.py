"""The tables of docs/performance.md, from every_command.py's measurements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.every_command_jobs import JOBS, SIZES, Job
from truegain.core.report.blocks import Cell, Table

HELP_LIMIT = 0.4
# A cost is flagged when it is this many times what a straight line predicts, and above it by more than noise.
TOLERANCE = 1.3
_NOISE = {"time": 2.0, "memory": 200.0}


@dataclass(frozen=True)
class Measurement:
    job: str
    scale: float = 0
    seconds: float = 0
    megabytes: float = 0
    calls: dict[str, float] = field(default_factory=dict)
    """Seconds in each API function."""
    count: float = 0
    failure: str = ""

    @property
    def api(self) -> float:
        return sum(self.calls.values())


Measured = Mapping[tuple[str, float], Measurement]


def tables(measured: Measured) -> list[Table]:
    runs = {job: sorted((m for m in measured.values() if m.job == job.name), key=_scale) for job in JOBS}
    sized = {job: own for job, own in runs.items() if not job.count and len(job.scales) > 1}
    found = [
        Table(
            "Seconds, for the command and for its API",
            ["Job", "Small", "API", "Paper", "API", "Ten times", "API"],
            [
                [
                    job.name,
                    *(cell for scale in SIZES.values() for cell in _times(measured.get((job.name, scale)))),
                ]
                for job in sized
            ],
            "A dash: not run.",
        ),
        Table(
            "Peak memory in MB, and growth from the paper's size to ten times that",
            ["Job", "Small", "Paper", "Ten times", "Time grows", "Memory grows"],
            [_growth_row(job, measured) for job in sized],
        ),
        Table(
            "Where a model or the parser sets the pace",
            ["Job", "Counted in", "Count", "Seconds", "API", "Peak MB", "Further ones a second"],
            [row for job, own in runs.items() if job.count for row in _rate_rows(job, own)],
        ),
        Table(
            "Jobs of one size",
            ["Job", "Seconds", "API", "Peak MB"],
            [
                [m.job, *_times(m), _memory(m)]
                for job, own in runs.items()
                if len(job.scales) == 1
                for m in own
            ],
        ),
        _help_table([m for m in measured.values() if m.job.endswith("--help")]),
    ]
    return [table for table in found if table.rows]


def flags(measured: Measured) -> Iterator[str]:
    """Whatever failed, answered `--help` too slowly, or grew faster than its input."""
    for run in measured.values():
        if run.failure:
            yield f"`{run.job}` failed at {run.scale:g} times the paper's size."
        elif run.job.endswith("--help") and run.seconds >= HELP_LIMIT:
            yield f"`{run.job}` takes {run.seconds:.2f} s."
    for job in JOBS:
        runs = sorted((m for m in measured.values() if m.job == job.name and not m.failure), key=_scale)
        if len(runs) < 2:
            continue
        costs = {"time": [run.api for run in runs], "memory": [run.megabytes for run in runs]}
        for name, values in costs.items():
            expected = straight_line([run.scale for run in runs], values)
            if values[-1] > max(TOLERANCE * expected, expected + _NOISE[name]):
                yield (
                    f"`{job.name}`: its {name} grows faster than its input, to {values[-1] / expected:.1f} "
                    "times what the smaller runs predict."
                )


def straight_line(scales: Sequence[float], costs: Sequence[float]) -> float:
    """The last cost as the two before it predict it. Where there is only one, the line starts at zero."""
    (x0, y0), (x1, y1), (x2, _) = [(0.0, 0.0), *zip(scales, costs, strict=True)][-3:]
    return y1 + max(0, y1 - y0) / (x1 - x0) * (x2 - x1)


def _growth_row(job: Job, measured: Measured) -> list[Cell]:
    small, paper, ten = (measured.get((job.name, scale)) for scale in SIZES.values())
    growth: list[Cell] = [None, None]
    if paper and ten and not (paper.failure or ten.failure):
        growth = [f"{ten.api / paper.api:.1f}×", f"{ten.megabytes / paper.megabytes:.1f}×"]
    return [job.name, *map(_memory, (small, paper, ten)), *growth]


def _rate_rows(job: Job, runs: Sequence[Measurement]) -> Iterator[list[Cell]]:
    for run in runs:
        first, rate = runs[0], None
        if not first.failure and run.api > first.api:
            rate = round((run.count - first.count) / (run.api - first.api))
        yield [job.name, job.unit, round(run.count), *_times(run), _memory(run), rate]


def _help_table(runs: Sequence[Measurement]) -> Table:
    tools: dict[str, list[float]] = {}
    for run in runs:
        tools.setdefault(run.job.split()[0], []).append(run.seconds)
    rows = [[tool, len(own), f"{min(own):.2f}", f"{max(own):.2f}"] for tool, own in tools.items()]
    return Table("Seconds for --help", ["Tool", "Help pages", "Fastest", "Slowest"], rows)


def _times(run: Measurement | None) -> list[Cell]:
    if run is None or run.failure:
        return [run and "failed", None]
    return [f"{seconds:.{2 if seconds < 10 else 1}f}" for seconds in (run.seconds, run.api)]


def _memory(run: Measurement | None) -> Cell:
    return round(run.megabytes) if run and not run.failure else None


def _scale(run: Measurement) -> float:
    return run.scale
