"""The tables of docs/performance.md, from every_command.py's measurements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.every_command_jobs import JOBS, SIZES, Job
from truegain.core.report.blocks import Cell, Table

HELP_LIMIT = 0.4
BUSY_LIMIT = 2.2
# A cost is flagged when it is this many times what a straight line predicts, and above it by more than noise.
TOLERANCE = 1.3
_NOISE = {"time": 2.0, "memory": 200.0}


@dataclass(frozen=True)
class Measurement:
    job: str
    scale: float = 0
    busy: bool = False
    seconds: float = 0
    processor_seconds: float = 0
    megabytes: float = 0
    calls: dict[str, float] = field(default_factory=dict)
    """Seconds in each API function."""
    failure: str = ""

    @property
    def api(self) -> float:
        return sum(self.calls.values())

    def __str__(self) -> str:
        name = self.job + f" ×{self.scale:g}" * bool(self.scale) + ", busy" * self.busy
        more = f", API {self.api:.2f} s, processor {self.processor_seconds:.2f} s, {self.megabytes:,.0f} MB"
        return f"{name}: {self.failure or f'{self.seconds:.2f} s' + more * bool(self.calls)}"


Measured = Mapping[tuple[str, float, bool], Measurement]


def tables(measured: Measured) -> list[Table]:
    sized, fixed = [], []
    for job in JOBS:
        usual, busy = _usual_and_busy(job, measured)
        if not usual:
            continue
        slowed = f"{busy.seconds / usual.seconds:.1f}×" if busy else None
        if job.work:
            fixed.append([job.name, job.work, _seconds(usual), _gigabytes(usual), slowed])
        else:
            small, _, ten = (_finished(measured, job, scale) for scale in SIZES.values())
            times = map(_seconds, (small, usual, ten))
            sized.append([job.name, *times, _gigabytes(usual), _gigabytes(ten), slowed])
    found = [
        Table(
            "Commands at three sizes",
            ["Command", "Small", "Paper", "Tenfold", "Memory, paper", "Memory, tenfold", "Busy"],
            sized,
            "A dash means not measured.",
        ),
        Table("Commands that run an encoder", ["Command", "Work", "Time", "Memory", "Busy"], fixed),
    ]
    return [table for table in found if table.rows]


def help_times(measured: Measured) -> list[float]:
    return [run.seconds for run in measured.values() if run.job.endswith("--help")]


def flags(measured: Measured) -> Iterator[str]:
    """Whatever failed, answered `--help` too slowly, grew faster than its input, or stalled when busy."""
    for run in measured.values():
        if run.failure:
            yield f"`{run.job}` failed at {run.scale:g} times the paper's size."
        elif run.job.endswith("--help") and run.seconds >= HELP_LIMIT:
            yield f"`{run.job}` takes {run.seconds:.2f} s."
    for job in JOBS:
        yield from _growth_flags(job, measured)
        idle, busy = _usual_and_busy(job, measured)
        if idle and busy and busy.seconds > BUSY_LIMIT * idle.seconds:
            yield f"`{job.name}` takes {busy.seconds / idle.seconds:.1f} times as long on a busy machine."


def _growth_flags(job: Job, measured: Measured) -> Iterator[str]:
    runs = [run for scale in job.scales if (run := _finished(measured, job, scale))]
    if len(runs) < 2:
        return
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


def _finished(measured: Measured, job: Job, scale: float, busy: bool = False) -> Measurement | None:
    run = measured.get((job.name, scale, busy))
    return run if run and not run.failure else None


def _usual_and_busy(job: Job, measured: Measured) -> list[Measurement | None]:
    return [_finished(measured, job, job.usual_scale, busy) for busy in (False, True)]


def _seconds(run: Measurement | None) -> Cell:
    if not run:
        return None
    digits = 1 if run.seconds < 10 else 0
    return f"{run.seconds:.{digits}f} ({run.api:.{digits}f})"


def _gigabytes(run: Measurement | None) -> Cell:
    return f"{run.megabytes / 1000:.1f}" if run else None
