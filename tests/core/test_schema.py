import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from truegain.core.contract import Row, json_schema

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs" / "row.schema.json").read_text(encoding="utf-8"))


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(PUBLISHED)
    assert json_schema() == PUBLISHED, "write it again as CONTRIBUTING.md shows"


@pytest.mark.parametrize(
    ("fields", "valid"),
    [
        ({"label": "fear", "party": "A"}, True),
        ({"labels": [], "label": None}, True),
        ({"votes": {"fear": 2, "joy": 0.5}, "coders": 5}, True),
        ({"origin": "synthetic", "provenance": {"examples": ["a"], "temperature": 0.6}}, True),
        ({"label": "fear", "labels": ["fear"]}, False),
        ({"label": ""}, False),
        ({"votes": {"fear": -1}}, False),
        ({"split": "dev"}, False),
        ({"probabilities": {"fear": 1.5}}, False),
        ({"text": None}, False),
    ],
)
def test_the_schema_and_the_code_agree(fields, valid):
    record = {"text": "Oh weh"} | fields
    assert Draft202012Validator(PUBLISHED).is_valid(record) == valid
    if valid:
        Row.model_validate(record)
    else:
        with pytest.raises(ValidationError):
            Row.model_validate(record)
