"""The Batch API's two file formats: requests, and what came of them."""

import io
import json
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from truegain.core.errors import explain
from truegain.synthgen.answers import Answer
from truegain.synthgen.journal import Order


class _Response(BaseModel):
    status_code: int
    body: Any = None


class _Line(BaseModel):
    custom_id: str
    response: _Response | None
    error: Any = None

    @property
    def answer(self) -> Answer:
        if self.response and self.response.body:
            body = self.response.body
            text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
            return Answer.of(self.response.status_code, text)
        text = json.dumps({"error": self.error or "no response"}, ensure_ascii=False)
        if self.response and self.response.status_code != 200:
            return Answer(self.response.status_code, text)
        # A request that got no response, such as one that expired, was not generated.
        return Answer(Answer.of(200, text).status, text)


def request_lines(orders: Iterable[Order]) -> str:
    requests = (
        {"custom_id": order.id, "method": "POST", "url": "/v1/chat/completions", "body": order.body}
        for order in orders
    )
    return "".join(json.dumps(request, ensure_ascii=False) + "\n" for request in requests)


def read_answers(text: str) -> tuple[dict[str, Answer], list[str]]:
    """Each request's answer, a reply if it has one, and the place and fault of each damaged line."""
    answers: dict[str, Answer] = {}
    damaged = []
    for number, row in enumerate(io.StringIO(text, newline=None), 1):
        if not row.strip():
            continue
        try:
            line = _Line.model_validate_json(row)
        except ValidationError as error:
            damaged.append(f"line {number}: {explain(error)}")
            continue
        if line.custom_id not in answers or answers[line.custom_id].status != 200:
            answers[line.custom_id] = line.answer
    return answers, damaged
