"""A study's folder, and its record of the steps that are finished and of the files that they wrote."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.storage.files import atomic_path, json_text, protect_inputs, write_json
from truegain.core.storage.fingerprints import files_fingerprint, fingerprint
from truegain.core.storage.jsonl import write_rows

FORMAT = 1


class StepRecord(BaseModel):
    inputs: str
    """The fingerprint of all that the step's result depends on."""
    result: dict[str, Any]
    files: dict[str, str] = {}
    """The fingerprint of each file that the step wrote. Version 0.1 recorded none."""


class _StudyRecord(BaseModel):
    format: int
    protocol: str = "true"
    keyless: bool = True
    """Whether the last finished run had no rows but those of word replacement."""
    predates_folds: bool = True
    """Whether version 0.1 began it, and no run has asked for folds since."""
    steps: dict[str, StepRecord]


def files_in(path: Path) -> list[Path]:
    """The file itself, or the files of a folder without the hidden ones."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = (each for each in sorted(path.rglob("*")) if each.is_file())
    return [each for each in files if not any(part[0] == "." for part in each.relative_to(path).parts)]


def stored_rows(path: Path) -> list[Row] | None:
    """The rows of a JSONL file that a study wrote: none if it is missing, and None if it is damaged."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n") if path.exists() else []
        return [Row.model_validate_json(line) for line in lines if line.strip()]
    except (ValueError, IsADirectoryError):
        return None


class StudyFolder:
    """What the study did not write here is neither trusted nor overwritten: it moves to `earlier/`.

    A step is named by its output's path. A `keyless` study has no rows but those of word replacement.
    """

    def __init__(self, path: Path, *, protocol: str = "true", keyless: bool = False) -> None:
        # The path is made absolute, since a cluster's workers have another working folder.
        self.path = path = path.resolve()
        self.record = path / "study.json"
        self.split = path / "split.jsonl"
        self.synthetic = path / "synthetic"
        self.model_labelled = path / "model-labelled"
        self.picked = self.model_labelled / "picked.jsonl"
        self.arms = path / "arms"
        self.model = path / "model"
        self.folds = path / "folds"
        self.results = path / "results.json"
        self.report = path / "report.html"
        self.paper = path / "paper"
        self.earlier = path / "earlier"
        self.protocol, self._keyless = protocol, keyless
        self._state = _StudyRecord(format=FORMAT, protocol=protocol, predates_folds=False, steps={})

    def check(self) -> None:
        """Read the record, and refuse a folder that cannot take this study. Nothing is written."""
        paid, for_paper = (
            (self.synthetic, self.model_labelled),
            (self.paper / "tables", self.paper / "figures"),
        )
        for folder in (self.path, *paid, self.arms, *for_paper, self.earlier):
            nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
            if not nearest.is_dir():
                raise TruegainError(f"{nearest} is no folder. Move it away, or choose another --out.")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise TruegainError(f"{nearest} is not writable. Allow that, or choose another --out.")
        if self.record.exists():
            self._state = self._read()
            return
        for path in (self.split, *paid, self.arms, self.model, self.results, self.report, self.paper):
            if path.exists():
                raise TruegainError(
                    f"{path} would be overwritten by the study, since there is no {self.record.name} "
                    f"beside it. {self._remedy()}"
                )

    def check_study(self, corpus: Corpus) -> None:
        """Refuse to replace the folder's study with one of another kind, or `corpus` with its own split."""
        protect_inputs(self.split, Path(corpus.name))
        if self._state.protocol != self.protocol:
            raise TruegainError(f"{self.path} holds a study of another protocol. Choose another --out.")
        if self._keyless and not self._state.keyless:
            raise TruegainError(
                f"{self.path} holds a study of an LLM's rows or of given ones. Name them again, with "
                "--model, --base-url, --synthetic or --model-labelled. To try word replacement, add "
                "--keyless to that, or choose another --out."
            )

    @property
    def predates_folds(self) -> bool:
        return self._state.predates_folds

    def open(self, corpus: Corpus, *, folds: bool = False) -> None:
        """Start a study of the split `corpus`, with `folds` or without, or take up the one that is there."""
        # Another command may have written here since the first check.
        self.check()
        self.check_study(corpus)
        self._state.predates_folds &= not folds
        inputs = fingerprint(rows=corpus.rows)
        if self.recorded(self.split).inputs not in ("", inputs):
            notice("The corpus or its split has changed. Models whose rows differ are trained anew.")
        if not self.finished(self.split, inputs):
            self.forget(self.split, [self.split])
            write_rows(self.split, corpus.rows)
            self.remember(self.split, inputs, {}, [self.split])

    def conclude(self, results: dict[str, Any], publish: Callable[[], Mapping[str, bytes]]) -> None:
        """Write the results, and the files that `publish` gives by name: the report and those of `paper/`.

        Earlier ones may have been published, so they are kept. Other files in `paper/` stay where they are.
        """
        written = {self.path / name for name in self.recorded(self.report).files}
        written.difference_update(self.altered(self.report))
        if not self.results.is_file() or self.results.read_bytes() != json_text(results).encode():
            self.set_aside([self.results, self.report], "of another run")
            if kept := [self._keep(path) for path in written - {self.report}]:
                notice(f"The earlier run's {len(kept)} files of {self.paper} are kept in {self._archive}.")
            written.clear()
        write_json(self.results, results)
        files = {self.path / name: content for name, content in publish().items()}
        self.set_aside(path for path in files if path not in written)
        for path in written.difference(files):
            path.unlink()
        for path, content in files.items():
            with atomic_path(path) as partial:
                partial.write_bytes(content)
        self._state.keyless = self._keyless
        self.remember(self.report, "", {}, files)

    def name_of(self, path: Path) -> str:
        """A file's name within the folder, which stays right when the folder is moved."""
        return path.relative_to(self.path).as_posix()

    def recorded(self, step: Path) -> StepRecord:
        """The step's record, which is empty if it has not been done."""
        return self._state.steps.get(self.name_of(step), StepRecord(inputs="", result={}))

    def steps_in(self, folder: Path) -> list[Path]:
        """The steps whose output is directly in `folder`."""
        return [path for name in self._state.steps if (path := self.path / name).parent == folder]

    def step(self, output: Path, inputs: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The result of `work`, which writes `output`. It is skipped if it has finished on these inputs."""
        if not (output.exists() and self.finished(output, inputs)):
            self.forget(output, [output])
            self.remember(output, inputs, work(), [output])
        return self.recorded(output).result

    def finished(self, step: Path, inputs: str) -> bool:
        return self.recorded(step).inputs == inputs and not self.altered(step)

    def altered(self, step: Path) -> list[Path]:
        """The files that the step wrote, and that are now missing or different."""
        written = {self.path / name: digest for name, digest in self.recorded(step).files.items()}
        return [path for path in written if not path.is_file() or files_fingerprint([path]) != written[path]]

    def forget(self, step: Path, outputs: Iterable[Path]) -> None:
        """Drop a step's record before it is redone, so that a crash leaves it unfinished."""
        altered = self.altered(step)
        self.set_aside([out for out in outputs if any(path.is_relative_to(out) for path in altered)])
        if self._state.steps.pop(self.name_of(step), None) or not self.record.exists():
            write_json(self.record, self._state.model_dump())

    def remember(self, step: Path, inputs: str, result: dict[str, Any], outputs: Iterable[Path] = ()) -> None:
        files = self._fingerprints(outputs)
        self._state.steps[self.name_of(step)] = StepRecord(inputs=inputs, result=result, files=files)
        write_json(self.record, self._state.model_dump())

    def vacate(self, output: Path) -> None:
        """Set `output` aside unless it is just what the study wrote there."""
        written = self.recorded(output).files
        if not written or self._fingerprints([output]) != written:
            self.set_aside([output])

    def set_aside(self, paths: Iterable[Path], why: str = "not as this study left it") -> None:
        for path in filter(os.path.lexists, paths):
            notice(f"{path} is {why}, and is kept as {self._keep(path)}.")

    def _keep(self, path: Path) -> Path:
        if os.path.lexists(self._archive / self.name_of(path)):
            del self._archive
        kept = self._archive / self.name_of(path)
        kept.parent.mkdir(parents=True, exist_ok=True)
        # The user may have linked `paper/` to a folder on another disk.
        return Path(shutil.move(path, kept))

    @cached_property
    def _archive(self) -> Path:
        """Where this run keeps what it replaces."""
        return next(place for n in count(1) if not (place := self.earlier / str(n)).exists())

    def _fingerprints(self, outputs: Iterable[Path]) -> dict[str, str]:
        return {self.name_of(path): files_fingerprint([path]) for out in outputs for path in files_in(out)}

    def _read(self) -> _StudyRecord:
        try:
            record = json.loads(self.record.read_bytes())
            if record["format"] > FORMAT:
                raise TruegainError(f"{self.path} was written by a newer truegain. Upgrade to open it.")
            return _StudyRecord.model_validate(record)
        except (ValueError, KeyError, TypeError, IsADirectoryError):
            raise TruegainError(f"{self.record} is damaged, or no study's record. {self._remedy()}") from None

    def _remedy(self) -> str:
        journals, answers = self.synthetic.glob("*.journal"), self.model_labelled.glob("answers-*.jsonl")
        paid = [f"--synthetic {journal.with_suffix('')}" for journal in sorted(journals)]
        paid += [f"--model-labelled {path}" for path in sorted(answers)[:1]]
        if not paid:
            return "Choose another --out."
        return (
            f"Choose another --out. So that no row is bought twice, give that study {self.split} as its "
            f"corpus, and {' '.join(paid)} in place of --model and --base-url."
        )
