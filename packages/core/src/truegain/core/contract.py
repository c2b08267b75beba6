"""The row that every tool reads and writes."""

import hashlib
from collections.abc import Container, Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from truegain.core.text.keys import canonical

MAX_TEXT_LENGTH = 1_000_000

Origin = Literal["original", "synthetic"]
Split = Literal["train", "validation", "test"]
SyntheticCheck = Literal["untraced", "failed"]
Picked = Literal["rare", "doubt", "random", "audit"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
PURPOSIVE_PICKS: tuple[Picked, ...] = ("rare", "doubt")
ID_PREFIXES: dict[Origin, str] = {"original": "", "synthetic": "syn-"}

Label = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0)] | Annotated[float, Field(ge=0, allow_inf_nan=False)]
Probability = Annotated[float, Field(ge=0, le=1)]


class _OpenModel(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, ser_json_bytes="base64")


class Provenance(_OpenModel):
    """How a synthetic row was made. Further fields hold the generator's settings."""

    method: str | None = Field(default=None, description='The method, such as "few-shot".')
    model: str | None = Field(default=None, description="The model that wrote the row.")
    request: str | None = Field(default=None, description="Shared by the rows of one reply.")
    examples: list[str] = Field(default_factory=list, description="Ids of the rows shown in the prompt.")
    source: str | None = Field(default=None, description="Id of the row that was rewritten.")


class Row(_OpenModel):
    """One line of a truegain JSONL file. Fields not named here pass through every tool.

    A row has at most one of `label`, `labels` and `votes`, and these hold only what people said.
    """

    id: str = Field(
        default="", description="Unique. When missing, derived from the text and its occurrence number."
    )
    text: str = Field(max_length=MAX_TEXT_LENGTH, description="No tool alters it.")
    label: Label | None = Field(default=None, description="The one class of the text.")
    labels: list[Label] | None = Field(
        default=None, description="All classes of the text. An empty list says that none applies."
    )
    votes: dict[Label, Count] | None = Field(default=None, description="How many coders chose each label.")
    coders: int | None = Field(default=None, gt=0, description="How many coders saw the text.")
    origin: Origin = Field(default="original", description='Either "original" or "synthetic".')
    split: Split | None = Field(default=None, description='"train", "validation" or "test".')
    group: str | None = Field(default=None, description="Rows of one group stay in one split.")
    weight: float = Field(default=1.0, ge=0, allow_inf_nan=False, description="The row's weight in the loss.")
    provenance: Provenance | None = Field(default=None, description="How a synthetic row was made.")
    prediction: str | list[str] | None = Field(default=None, description="A model's label or labels.")
    probabilities: dict[str, Probability] | None = Field(
        default=None, description="A model's probability for each label."
    )
    predicted_by: str | None = Field(default=None, description="The model that gave the prediction.")
    model_split: Split | None = Field(
        default=None,
        description="On a prediction: the split in which its model met this row, a near copy or its group.",
    )
    synthetic_check: SyntheticCheck | None = Field(
        default=None,
        description="On a prediction: its model learned synthetic rows without provenance, whose file passed "
        "(untraced) or failed the test of independence. On a synthetic row: its own file did.",
    )
    picked: Picked | None = Field(
        default=None,
        description='Why `corpus pick` chose the row: "rare", "doubt", "random" or "audit". Rows picked as '
        "rare or for doubt only ever train.",
    )
    picked_from: str | None = Field(
        default=None, description="In an audit: the model by whose answers it was drawn."
    )
    sampling_weight: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        description="In a random sample: the inverse of the row's probability of being included.",
    )
    stratum: str | None = Field(default=None, description="In a stratified sample: the row's stratum.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.label is not None) + (self.labels is not None) + (self.votes is not None) > 1:
            raise ValueError('a row has one of "label", "labels" and "votes"; remove the others')
        return self

    @property
    def counts(self) -> dict[str, float]:
        """The row's target as votes: a label counts once. Empty when the row is unlabelled."""
        if self.label is not None:
            return {self.label: 1}
        if self.labels is not None:
            return dict.fromkeys(self.labels, 1)
        return {label: count for label, count in (self.votes or {}).items() if count}

    @property
    def labelled(self) -> bool:
        """Whether the row has a target. An empty `labels` is one: it says that no label applies."""
        return self.labels is not None or bool(self.counts)

    @property
    def purposive(self) -> bool:
        """Whether the row was picked for what a model said of it, so that it represents no corpus."""
        return self.picked in PURPOSIVE_PICKS

    def replace(self, **fields: Any) -> "Row":
        """A copy with these fields changed, unvalidated. A field set to None is not written."""
        return self.model_copy(update=fields)

    def to_json(self) -> str:
        """The row as one line, with the fields that it came with or was given."""
        values = self.__dict__
        empty = {name for name in self.__pydantic_fields_set__ if values.get(name, "") is None}
        return self.__pydantic_serializer__.to_json(self, exclude_unset=True, exclude=empty or None).decode()


def json_schema() -> dict[str, Any]:
    """The contract as JSON Schema."""
    targets = {"label": "string", "labels": "array", "votes": "object"}
    pairs = [("label", "labels"), ("label", "votes"), ("labels", "votes")]
    clashes = [
        {"required": list(pair), "properties": {name: {"type": targets[name]} for name in pair}}
        for pair in pairs
    ]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Row.model_json_schema(), "not": {"anyOf": clashes}}


def derived_id(text: str, *, occurrence: int = 0, origin: Origin = "original") -> str:
    """The id of a row that came without one. It ignores the label, so relabelling keeps provenance."""
    digest = hashlib.blake2b(canonical(text).encode(), digest_size=8).hexdigest()
    return ID_PREFIXES[origin] + digest + (f"-{occurrence}" if occurrence else "")


def has_derived_id(row: Row) -> bool:
    """Whether the row came without an id, so that its own stands in no file of the user's."""
    return row.id.startswith(derived_id(row.text, origin=row.origin))


def free_ids(derived: Iterable[str], taken: Container[str]) -> Iterator[str]:
    """Each derived id with its occurrence number, which passes over the ids that are taken."""
    seen: dict[str, int] = {}
    for first in derived:
        occurrence = seen.get(first, 0)
        while (candidate := f"{first}-{occurrence}" if occurrence else first) in taken:
            occurrence += 1
        seen[first] = occurrence + 1
        yield candidate
