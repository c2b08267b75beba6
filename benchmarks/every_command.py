"""Time every command and its API, idle and with one core taken, and fill in docs/performance.md.

    python -m benchmarks.every_command DATA --work DIR [--only TEXT ...] [--runs small paper ...]

DATA holds bundestag/sentences.csv.gz, which has a column `text`. Each measurement is added to
DIR/measurements.jsonl as it ends, so the same command resumes. The exit code is 1 if anything is flagged.
docs/performance.md gives the method.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path

from typer.main import get_command

from benchmarks.every_command_inputs import FILLS, Inputs, texts_of
from benchmarks.every_command_jobs import JOBS, MINILM, RUNS, Job
from benchmarks.every_command_tables import Measured, Measurement, flags, help_times, tables
from benchmarks.processes import measure, one_core_taken
from tests.manual.reference import ROOT, TOOLS
from tests.synthgen.loopback import Loopback
from truegain import lingmetrics
from truegain.core.project import SAMPLE
from truegain.core.report.formats import to_markdown
from truegain.core.storage.files import write_text

PROBE = Path(__file__).resolve().with_name("every_command_probe.py")
SCRIPTS = Path(sys.executable).parent
MARK = "<!-- What follows is written by benchmarks/every_command.py. -->\n"
HELP_RUNS = 3
IMPORTS = """
import openai.resources.chat, spacy.lang.de, transformers.models.xlm_roberta.modeling_xlm_roberta
import truegain.study.run, truegain.trainer.distilling, truegain.trainer.predicting
import truegain.lingmetrics.comparison, truegain.evalkit.report.figures, truegain.synthgen.generation
"""


class Bench:
    """Runs jobs. Its attributes fill the fields of their commands, and are made when first needed."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.data, self.work, self.encoder = options.data, options.work, options.encoder
        self.sample = SAMPLE

    def __getitem__(self, name: str) -> object:
        return getattr(self, name)

    @cached_property
    def parser(self) -> Path:
        return lingmetrics.ensure_model("de").folder

    @property
    def tiny(self) -> Path:
        folder = self.work / "tiny-encoder"
        if not (folder / "tokenizer.json").exists():
            code = "import sys; from tests.manual.stand_ins import write_encoder; write_encoder(sys.argv[1])"
            measure([sys.executable, "-c", code, folder], cwd=ROOT)
        return folder

    @property
    def trained(self) -> Path:
        return self._output_of("trainer train")

    @property
    def exported(self) -> Path:
        return self._output_of("trainer export")

    def _output_of(self, name: str) -> Path:
        if not (self.work / name).exists():
            raise SystemExit(f'Run the job "{name}" first: this one needs its model.')
        return self.work / name

    def run(self, job: Job, scale: float, busy: bool) -> Measurement:
        """In an empty folder, with an empty cache and no key. The first model that a job writes is kept."""
        texts, functions = texts_of(self.data), [f"truegain.{name}" for name in job.api]
        with Loopback() as server, tempfile.TemporaryDirectory(dir=self.work) as folder:
            # The server's own sentences have so few words that ever more of them would be near copies.
            server.sentences = lambda n: texts.of(server.rng.choices([*FILLS], k=n), server.rng.random())
            self.url, self.i = server.url, Inputs(self.data, self.work, scale)
            tool, *words = (word.format_map(self) for word in job.command.split())
            del self.i
            seconds = Path(folder, "seconds.json")
            probe = [sys.executable, "-P", PROBE, seconds, ",".join(functions), TOOLS[tool].value]
            environment = {name: value for name, value in os.environ.items() if "OPENAI" not in name}
            environment["TRUEGAIN_CACHE"] = str(Path(folder, "cache"))
            with one_core_taken() if busy else nullcontext():
                done = measure([*probe, *words], exit_codes=job.exit_codes, cwd=folder, env=environment)
            calls = json.loads(seconds.read_text(encoding="utf-8"))
            if Path(folder, "model").exists() and not (self.work / job.name).exists():
                Path(folder, "model").rename(self.work / job.name)
        run = Measurement(job.name, scale, busy, done.seconds, done.processor_seconds, done.megabytes, calls)
        unused = set(functions) - calls.keys()
        return replace(run, failure=f"The command did not call {', '.join(unused)}.") if unused else run


def keep_bytecode(folder: Path) -> None:
    """Else, where Python may write none, every process would compile its libraries anew."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder)
    if not folder.exists():
        subprocess.run([sys.executable, "-c", IMPORTS], check=True)


def help_pages() -> Iterator[str]:
    for tool, script in TOOLS.items():
        yield f"{tool} --help"
        yield from (f"{tool} {command} --help" for command in get_command(script.load()).commands)


def time_help(page: str) -> Measurement:
    tool, *words = page.split()

    def once() -> float:
        start = time.perf_counter()
        subprocess.run([SCRIPTS / tool, *words], capture_output=True, text=True, check=True)
        return time.perf_counter() - start

    return Measurement(page, seconds=min(once() for _ in range(HELP_RUNS)))


def read(log: Path) -> Measured:
    """The latest measurement of each job, size and load."""
    runs = (Measurement(**json.loads(line)) for line in log.read_text(encoding="utf-8").splitlines())
    return {(run.job, run.scale, run.busy): run for run in runs}


def write_page(page: Path, measured: Measured, machine: str) -> None:
    method = page.read_text(encoding="utf-8").partition(MARK)[0]
    flagged = "".join(f"- {flag}\n" for flag in flags(measured))
    verdict = f"Flagged:\n\n{flagged}" if flagged else "Nothing that was measured is flagged.\n"
    helps = f" Every `--help` answers within {max(times):.2f} s." if (times := help_times(measured)) else ""
    blocks = [f"Measured on {machine}.{helps} {verdict}", *map(to_markdown, tables(measured))]
    write_text(page, "\n".join([method + MARK, *blocks]))


def parse() -> argparse.Namespace:
    def path(name: str) -> Path:
        return Path(name).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=path)
    add("--work", type=path, required=True, help="The folder for inputs and measurements.")
    add(
        "--only",
        nargs="*",
        default=[""],
        metavar="TEXT",
        help="Jobs whose name holds one. None: only the page.",
    )
    add("--runs", nargs="+", choices=RUNS, default=RUNS, help="fixed: the jobs that have one size.")
    add("--again", action="store_true", help="Also repeat what is already measured.")
    add("--encoder", default=MINILM, help="For trainer's jobs: a name, or a folder's absolute path.")
    add("--page", type=path, default=ROOT / "docs" / "performance.md")
    add("--machine", default=f"{os.cpu_count()} cores", help="The hardware, as the page is to name it.")
    return parser.parse_args()


def main() -> None:
    options = parse()
    options.work.mkdir(parents=True, exist_ok=True)
    log, bench = options.work / "measurements.jsonl", Bench(options)
    log.touch()
    keep_bytecode(options.work / "bytecode")
    pages = help_pages() if "help" in options.runs else ()
    plan = {(page, 0.0, False): partial(time_help, page) for page in pages}
    for kind in options.runs:
        for job in JOBS:
            if (scale := job.scale_for(kind)) is not None:
                plan[job.name, scale, kind == "busy"] = partial(bench.run, job, scale, kind == "busy")
    finished = set() if options.again else {key for key, run in read(log).items() if not run.failure}
    for (name, scale, busy), take in plan.items():
        if (name, scale, busy) in finished or not any(part in name for part in options.only):
            continue
        try:
            run = take()
        except subprocess.CalledProcessError as error:
            run = Measurement(
                name, scale, busy, failure=f"Exit code {error.returncode}. {error.stderr[-2000:]}"
            )
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps(asdict(run)), file=file)
        print(run, flush=True)
        write_page(options.page, read(log), options.machine)
    write_page(options.page, read(log), options.machine)
    sys.exit("\n".join(flags(read(log))) or None)


if __name__ == "__main__":
    main()
