"""What a user can say about a file that does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Preset = Literal["widmann", "brighter", "goemotions", "parrot"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `corpus import`, under the same names."""

    preset: Preset | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: Sequence[str] = ()
    text_column: str | None = None
    label_columns: Sequence[str] = ()
    label_separator: str | None = None
    vote_columns: Sequence[str] = ()
    coder_columns: Sequence[str] = ()
    unlabelled: bool = False
    id_column: str | None = None
    split_column: str | None = None
    group_column: str | None = None
    ungrouped: bool = False
    weight_column: str | None = None
