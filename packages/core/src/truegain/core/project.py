"""`truegain.toml`: what a project's commands use when no option says otherwise."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from truegain.core.contract import Row
from truegain.core.runtime.console import notice
from truegain.core.storage.toml import read_toml

PROJECT_FILE = Path("truegain.toml")
SAMPLE = Path(__file__).parent / "data" / "sample.jsonl"
SAMPLE_NOTE = (
    "The rows called “human” here are those of the bundled sample, which is model-written and "
    "model-labelled. The figures show how the tool works, and say nothing about real text."
)


class Endpoint(BaseModel):
    """An OpenAI-compatible service. Keys come from the environment, never from a file."""

    model_config = ConfigDict(extra="forbid")

    base_url: str | None = None
    model: str | None = None
    max_cost: float | None = None


class Barred(BaseModel):
    """What is kept from language models: rows by their ids, and every text that has one of the words."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    rows: list[str] = []
    words: list[str] = []


class Project(BaseModel):
    """The settings in the working directory's `truegain.toml`."""

    model_config = ConfigDict(extra="forbid")

    corpus: Path | None = None
    labels: Path | None = None
    endpoint: Endpoint = Endpoint()
    barred: Barred = Barred()

    @classmethod
    def load(cls) -> "Project":
        """The working directory's project, or an empty one."""
        return read_toml(PROJECT_FILE, cls) if PROJECT_FILE.exists() else cls()


def corpus_path(given: Path | None) -> Path:
    """The corpus to use: the one given, else the project's, else the bundled sample, with a notice."""
    path = given or Project.load().corpus
    if path is None:
        notice("No corpus given: using the bundled sample, which is model-written and model-labelled.")
    return path or SAMPLE


def from_sample(rows: Sequence[Row]) -> bool:
    """Whether most of the rows are the bundled sample's, under whatever file name."""
    texts = _sample_texts()
    return 2 * sum(row.text in texts for row in rows) > len(rows)


@cache
def _sample_texts() -> frozenset[str]:
    return frozenset(Row.model_validate_json(line).text for line in SAMPLE.read_bytes().splitlines())
