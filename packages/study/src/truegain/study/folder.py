"""A study's folder, and its record of the steps that are finished."""

import hashlib
import json
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import json_text, protect_inputs, write_json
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
        self._keyless = self._ended_keyless = True

    def earlier_rows(self, corpus: Corpus) -> list[Row]:
        """The corpus as the last run here split it, if there was one."""
        if not (self.record.is_file() and self.split.is_file()):
            return []
        rows = list(iter_rows(self.split))
        if not same_corpus(rows, corpus.rows):
            raise TruegainError(f"{self.path} holds a study of another corpus. Choose another --out.")
        return rows

    def open(self, corpus: Corpus, *, protocol: str, keyless: bool) -> None:
        """Start a study of the split `corpus`, or take up the one that is there.

        A `keyless` one has no rows but those of word replacement.
        """
        self._protocol, self._keyless = protocol, keyless
        if self.path.is_file():
            raise TruegainError(f"{self.path} is a file. Give --out a folder.")
        protect_inputs(self.split, Path(corpus.name))
        if self.record.exists():
            self._steps = self._read_steps()
            earlier = self.earlier_rows(corpus)
            if keyless and not self._ended_keyless:
                raise TruegainError(
                    f"{self.path} holds a study of an LLM's rows or of given ones. Name them again, with "
                    "--model, --base-url or --synthetic. To try word replacement, add --keyless to that, "
                    "or choose another --out."
                )
            if earlier and fingerprint(rows=earlier) != fingerprint(rows=corpus.rows):
                notice(
                    "The corpus has changed since the last run. Models whose rows differ are trained anew."
                )
        else:
            for path in (self.split, self.synthetic, self.arms, self.model, self.results, self.report):
                if path.exists():
                    raise TruegainError(f"{path} would be overwritten by the study. Choose another --out.")
        self._save()
        write_rows(self.split, corpus.rows)

    def conclude(self, results: dict[str, Any]) -> None:
        """Write the results. Others that are there may have been published, and move to `earlier/`."""
        if self.results.exists() and self.results.read_bytes() != json_text(results).encode():
            places = (self.path / "earlier" / str(number) for number in count(1))
            place = next(place for place in places if not place.exists())
            place.mkdir(parents=True)
            for path in filter(Path.exists, (self.results, self.report)):
                path.rename(place / path.name)
            notice(f"The last run's results and report are kept in {place}.")
        write_json(self.results, results)
        self._ended_keyless = self._keyless
        self._save()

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
        kind = {"protocol": self._protocol, "keyless": self._ended_keyless}
        write_json(self.record, {"format": FORMAT, **kind, "steps": self._steps})

    def _read_steps(self) -> dict[str, Any]:
        try:
            record = json.loads(self.record.read_text(encoding="utf-8"))
            if record["format"] > FORMAT:
                raise TruegainError(f"{self.path} was written by a newer truegain. Upgrade to open it.")
            if record.get("protocol", "true") != self._protocol:
                raise TruegainError(f"{self.path} holds a study of another protocol. Choose another --out.")
            self._ended_keyless = record.get("keyless", True)
            return dict(record["steps"])
        except (ValueError, KeyError, TypeError):
            raise TruegainError(f"{self.record} is not a study's record. Choose another --out.") from None
