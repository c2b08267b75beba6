"""A study's folder, and its record of the steps that are finished and of the files that they wrote."""

import json
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import json_text, protect_inputs, write_json
from truegain.core.fingerprints import files_fingerprint, fingerprint
from truegain.core.jsonl import write_rows
from truegain.core.text import match_key

FORMAT = 1


class _Step(BaseModel):
    inputs: str
    result: dict[str, Any]
    files: dict[str, str] = {}
    """The digest of each file that the step wrote. Version 0.1 recorded none."""


class _Record(BaseModel):
    format: int
    protocol: str = "true"
    keyless: bool = True
    """Whether the last finished run had no rows but those of word replacement."""
    steps: dict[str, _Step]


def same_corpus(rows: Iterable[Row], others: Iterable[Row]) -> bool:
    """Whether two corpora are one, give or take edits: the smaller has most sentences in the larger."""
    first, second = ({match_key(row.text) for row in side} for side in (rows, others))
    return 2 * len(first & second) > min(len(first), len(second))


def files_in(path: Path) -> list[Path]:
    """The file itself, or the files of a folder without the hidden ones."""
    if not path.is_dir():
        return [path] * path.is_file()
    files = (each for each in sorted(path.rglob("*")) if each.is_file())
    return [each for each in files if not any(part[0] == "." for part in each.relative_to(path).parts)]


class StudyFolder:
    """Nothing here that the study did not write is trusted or overwritten: it moves to `earlier/`."""

    def __init__(self, path: Path) -> None:
        # A cluster's workers have another working folder.
        self.path = path = path.resolve()
        self.record = path / "study.json"
        self.split = path / "split.jsonl"
        self.synthetic = path / "synthetic"
        self.arms = path / "arms"
        self.model = path / "model"
        self.results = path / "results.json"
        self.report = path / "report.html"
        self.earlier = path / "earlier"
        self._state = _Record(format=FORMAT, steps={})
        self._keyless = True

    def earlier_rows(self, corpus: Corpus) -> list[Row]:
        """The split `corpus` as the last run here had it. Empty without such a run, or its split."""
        if not self._read() or not self.split.exists():
            return []
        rows = [] if self.altered(self.split) else _split_rows(self.split)
        if not rows and not self._has(self.split, fingerprint(rows=corpus.rows)):
            raise TruegainError(
                f"{self.split} is damaged or was replaced. Restore it, or delete it to have the corpus split "
                "anew. The generated rows are kept, but those made from a new test row are then left out."
            )
        if rows and not same_corpus(rows, corpus.rows):
            raise TruegainError(f"{self.path} holds a study of another corpus. Choose another --out.")
        return rows

    def check(self, corpus: Corpus, *, protocol: str, keyless: bool) -> None:
        """Refuse a folder that cannot take this study, and write nothing.

        A `keyless` study has no rows but those of word replacement.
        """
        for folder in (self.path, self.synthetic, self.arms, self.earlier):
            nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
            if not nearest.is_dir():
                raise TruegainError(f"{nearest} is no folder. Move it away, or choose another --out.")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise TruegainError(f"{nearest} is not writable. Allow that, or choose another --out.")
        protect_inputs(self.split, Path(corpus.name))
        if not self._read():
            for path in (self.split, self.synthetic, self.arms, self.model, self.results, self.report):
                if path.exists():
                    raise TruegainError(
                        f"{path} would be overwritten by the study, since there is no {self.record.name} "
                        f"beside it. {self._way_out()}"
                    )
        elif self._state.protocol != protocol:
            raise TruegainError(f"{self.path} holds a study of another protocol. Choose another --out.")
        elif keyless and not self._state.keyless:
            raise TruegainError(
                f"{self.path} holds a study of an LLM's rows or of given ones. Name them again, with "
                "--model, --base-url or --synthetic. To try word replacement, add --keyless to that, "
                "or choose another --out."
            )

    def open(self, corpus: Corpus, *, protocol: str, keyless: bool) -> None:
        """Start a study of the split `corpus`, or take up the one that is there."""
        self.check(corpus, protocol=protocol, keyless=keyless)
        self._state.protocol, self._keyless = protocol, keyless
        inputs = fingerprint(rows=corpus.rows)
        if self.name_of(self.split) in self._state.steps and not self._has(self.split, inputs):
            notice("The corpus or its split has changed. Models whose rows differ are trained anew.")
        if not self.finished(self.split, inputs):
            self.forget(self.split, [self.split])
            write_rows(self.split, corpus.rows)
            self.remember(self.split, inputs, {}, [self.split])

    def conclude(self, results: dict[str, Any], write_report: Callable[[Path], object]) -> None:
        """Write the results and the report. Others that are there may have been published, and are kept."""
        if not self.results.is_file() or self.results.read_bytes() != json_text(results).encode():
            self.set_aside([self.results, self.report], "of another run")
        self.vacate(self.report)
        write_json(self.results, results)
        write_report(self.report)
        self._state.keyless = self._keyless
        self.remember(self.report, "", {}, [self.report])

    def name_of(self, path: Path) -> str:
        """A file's name within the folder, which stays right when the folder is moved."""
        return path.relative_to(self.path).as_posix()

    def step(self, output: Path, inputs: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The result of `work`, which writes `output`. It is skipped if it has finished on these inputs."""
        if not (output.exists() and self.finished(output, inputs)):
            self.forget(output, [output])
            self.remember(output, inputs, work(), [output])
        return self.result(output)

    def finished(self, step: Path, inputs: str) -> bool:
        return self._has(step, inputs) and not self.altered(step)

    def altered(self, step: Path) -> list[Path]:
        """The files that the step wrote, and that are now missing or different."""
        files = {self.path / name: digest for name, digest in self._files(step).items()}
        return [
            path
            for path, digest in files.items()
            if not path.is_file() or files_fingerprint([path]) != digest
        ]

    def forget(self, step: Path, outputs: Iterable[Path]) -> None:
        """Before they are written anew: after a crash, an old result must not vouch for a half-new output."""
        altered = self.altered(step)
        self.set_aside([out for out in outputs if any(path.is_relative_to(out) for path in altered)])
        self._state.steps.pop(self.name_of(step), None)
        self._save()

    def remember(self, step: Path, inputs: str, result: dict[str, Any], outputs: Iterable[Path] = ()) -> None:
        files = self._digests(outputs)
        self._state.steps[self.name_of(step)] = _Step(inputs=inputs, result=result, files=files)
        self._save()

    def result(self, step: Path) -> dict[str, Any]:
        """Empty if the step has not been done."""
        found = self._state.steps.get(self.name_of(step))
        return dict(found.result) if found else {}

    def steps_in(self, folder: Path) -> list[Path]:
        """The steps whose output is directly in `folder`."""
        return [path for name in self._state.steps if (path := self.path / name).parent == folder]

    def vacate(self, output: Path) -> None:
        """Set `output` aside unless it is just what the study wrote there."""
        if not self._files(output) or self._digests([output]) != self._files(output):
            self.set_aside([output])

    def set_aside(self, paths: Iterable[Path], why: str = "not as this study left it") -> None:
        for path in filter(os.path.lexists, paths):
            if os.path.lexists(self._place / self.name_of(path)):
                del self._place
            kept = self._place / self.name_of(path)
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.rename(kept)
            notice(f"{path} is {why}, and is kept as {kept}.")

    @cached_property
    def _place(self) -> Path:
        """Where this run keeps what it replaces."""
        return next(place for n in count(1) if not (place := self.earlier / str(n)).exists())

    def _has(self, step: Path, inputs: str) -> bool:
        found = self._state.steps.get(self.name_of(step))
        return found is not None and found.inputs == inputs

    def _files(self, step: Path) -> dict[str, str]:
        found = self._state.steps.get(self.name_of(step))
        return found.files if found else {}

    def _digests(self, outputs: Iterable[Path]) -> dict[str, str]:
        return {self.name_of(path): files_fingerprint([path]) for out in outputs for path in files_in(out)}

    def _save(self) -> None:
        write_json(self.record, self._state.model_dump())

    def _read(self) -> bool:
        """Whether the folder has a record."""
        if not self.record.exists():
            return False
        try:
            record = json.loads(self.record.read_bytes())
            if record["format"] > FORMAT:
                raise TruegainError(f"{self.path} was written by a newer truegain. Upgrade to open it.")
            self._state = _Record.model_validate(record)
        except (ValueError, KeyError, TypeError, IsADirectoryError):
            raise TruegainError(
                f"{self.record} is damaged, or no study's record. {self._way_out()}"
            ) from None
        return True

    def _way_out(self) -> str:
        paid = [str(journal.with_suffix("")) for journal in sorted(self.synthetic.glob("*.journal"))]
        return "Choose another --out." + (
            f" So that no row is bought twice, give that study {self.split} as its corpus, and "
            f"--synthetic {' --synthetic '.join(paid)} in place of --model and --base-url."
        ) * bool(paid)


def _split_rows(path: Path) -> list[Row]:
    """The rows of a study's split, or none if the file is not one."""
    try:
        rows = [Row.model_validate_json(line) for line in path.read_bytes().splitlines()]
    except (ValueError, IsADirectoryError):
        return []
    return rows if all(row.split for row in rows) else []
