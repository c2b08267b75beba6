"""A study's folder, and its record of the steps that are finished."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import protect_inputs, write_json
from truegain.core.jsonl import write_rows
from truegain.core.reading import iter_rows
from truegain.core.text import match_key

FORMAT = 1


def fingerprint(*parts: object, rows: Iterable[Row] = ()) -> str:
    """A digest of everything that a step's result depends on."""
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode())
    for row in rows:
        digest.update(row.to_json().encode())
    return digest.hexdigest()


def same_corpus(rows: Iterable[Row], others: Iterable[Row]) -> bool:
    """Whether two corpora are one, give or take edits: the smaller has most sentences in the larger."""
    first, second = ({match_key(row.text) for row in side} for side in (rows, others))
    return 2 * len(first & second) > min(len(first), len(second))


class StudyFolder:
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
        self._steps: dict[str, Any] = {}
        self._protocol = "true"

    def open(self, corpus: Corpus, *, protocol: str) -> None:
        """Start a study of the split `corpus`, or take up the one that is there."""
        self._protocol = protocol
        if self.path.is_file():
            raise TruegainError(f"{self.path} is a file. Give --out a folder.")
        protect_inputs(self.split, Path(corpus.name))
        if self.record.exists():
            self._steps = self._read_steps()
            if self.split.exists() and not same_corpus(iter_rows(self.split), corpus.rows):
                raise TruegainError(f"{self.path} holds a study of another corpus. Choose another --out.")
        else:
            for path in (self.split, self.synthetic, self.arms, self.model, self.results, self.report):
                if path.exists():
                    raise TruegainError(f"{path} would be overwritten by the study. Choose another --out.")
        self._save()
        write_rows(self.split, corpus.rows)

    def name_of(self, path: Path) -> str:
        """A file's name within the folder, which stays right when the folder is moved."""
        return path.relative_to(self.path).as_posix()

    def step(self, output: Path, inputs: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The result of `work`, which writes `output`. It is skipped if it has finished on these inputs."""
        if not (self.finished(output, inputs) and output.exists()):
            self.forget(output)
            self.remember(output, inputs, work())
        return self.result(output)

    def finished(self, output: Path, inputs: str) -> bool:
        return bool(self._steps.get(self.name_of(output), {}).get("inputs") == inputs)

    def forget(self, *outputs: Path) -> None:
        """Before they are written anew: after a crash, an old result must not vouch for a half-new output."""
        for output in outputs:
            self._steps.pop(self.name_of(output), None)
        self._save()

    def remember(self, output: Path, inputs: str, result: dict[str, Any]) -> None:
        self._steps[self.name_of(output)] = {"inputs": inputs, "result": result}
        self._save()

    def result(self, output: Path) -> dict[str, Any]:
        return dict(self._steps[self.name_of(output)]["result"])

    def _save(self) -> None:
        write_json(self.record, {"format": FORMAT, "protocol": self._protocol, "steps": self._steps})

    def _read_steps(self) -> dict[str, Any]:
        try:
            record = json.loads(self.record.read_text(encoding="utf-8"))
            if record["format"] > FORMAT:
                raise TruegainError(f"{self.path} was written by a newer truegain. Upgrade to open it.")
            if record.get("protocol", "true") != self._protocol:
                raise TruegainError(f"{self.path} holds a study of another protocol. Choose another --out.")
            return dict(record["steps"])
        except (ValueError, KeyError, TypeError):
            raise TruegainError(f"{self.record} is not a study's record. Choose another --out.") from None
