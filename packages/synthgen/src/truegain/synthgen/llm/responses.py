"""A server's response, and which kind of failure it is, whatever status the server gave it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_MESSAGE = re.compile(r'"(?:message|msg|detail|error)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_ERROR_KEYS = {"message", "msg", "detail", "errors"}
_CONTENT = re.compile(r'"(content|reasoning)"\s*:\s*("[^"]|\[)')
_FLAGGED = re.compile(
    r"content.?(filter|policy|management|exists risk)|invalid_prompt|flagged|moderation|guardrail"
    r"|prohibited.content|data_inspection|safety|usage polic",
    re.IGNORECASE,
)
_OUT_OF_CREDIT = re.compile(
    r"insufficient.(quota|balance|credits)|credit.balance|(spend|usage|key|billing.hard).limit.(exceeded|reached)",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid).api.key|api.key.(not valid|invalid)", re.IGNORECASE)
# The status of an error that arrives with 200 and gives no number of its own.
_STATUS_OF_WORDS = {
    429: re.compile(r"rate.?limit|too many requests|resource.exhausted|slow.down", re.IGNORECASE),
    402: _OUT_OF_CREDIT,
    401: re.compile(rf"{_BAD_KEY.pattern}|unauthori[sz]ed|authentication", re.IGNORECASE),
    404: re.compile(r"model.not.found", re.IGNORECASE),
    400: re.compile(rf"{_FLAGGED.pattern}|invalid.request|unsupported|context.length", re.IGNORECASE),
}


@dataclass(frozen=True)
class Response:
    """Status 0 means that no response arrived."""

    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)
    sent: bool = True
    """False if the connection was never made."""
    interrupted: bool = False
    """Whether the error came after the server had begun to generate."""

    @classmethod
    def of(cls, status: int, body: str, headers: Mapping[str, str] | None = None) -> "Response":
        """A response. An error that arrives with status 200 gets the status that it stands for."""
        if status != 200 or not (error := _error_in(body)):
            return cls(status, body, headers or {})
        status = _status_of(error)
        return cls(status, body, headers or {}, interrupted=status >= 500 or bool(_CONTENT.search(body)))

    @property
    def message(self) -> str:
        """The message of an error, which servers nest in different ways."""
        found = _MESSAGE.search(self.body)
        return found[1].replace('\\"', "'") if found else self.body

    @property
    def lost(self) -> bool:
        """Whether no response came, or a gateway stopped waiting for it."""
        return self.sent and self.status in (0, 408, 504, 524)

    @property
    def maybe_billed(self) -> bool:
        return self.lost or self.interrupted or self.out_of_tokens

    @property
    def refused(self) -> bool:
        """Whether the same request would fail again."""
        return (400 <= self.status < 500 and self.status not in (408, 409, 429)) or "too large" in self.body

    @property
    def flagged(self) -> bool:
        """Whether a content filter turned this prompt down, which says nothing about other prompts."""
        return self.status in (400, 403, 422, 451) and bool(_FLAGGED.search(self.body))

    @property
    def out_of_tokens(self) -> bool:
        """Whether a reasoning model spent its limit, which OpenAI can report as a bad request."""
        return self.status == 400 and "could not finish the message" in self.body.lower()

    @property
    def out_of_credit(self) -> bool:
        return self.status == 402 or bool(_OUT_OF_CREDIT.search(self.body))

    @property
    def bad_key(self) -> bool:
        """Gemini answers a bad key with 400."""
        return self.status == 401 or bool(_BAD_KEY.search(self.body))

    @property
    def account_error(self) -> bool:
        return self.bad_key or self.out_of_credit

    @property
    def absent(self) -> bool:
        """Whether the server has no such batch or file, or no Batch API."""
        return self.status in (400, 404, 405, 410, 501) and not self.bad_key


def _error_in(body: str) -> Any:
    """The error that a body holds in place of a finished answer, if any."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match data[0] if isinstance(data, list) and data else data:
        case {"choices": [{"error": error}, *_]} if error:
            return error
        case {"choices": [{"finish_reason": "error" | "insufficient_system_resource"}, *_]} as reply:
            return reply.get("error") or "interrupted"
        case {"choices": [{"finish_reason": "stop" | "length", "message": {"content": text}}, *_]} if text:
            return None
        case {"error": error} as reply if error:
            return error if isinstance(error, dict) else reply
        case dict(reply) if not reply.get("choices") and reply.keys() & _ERROR_KEYS:
            return reply
    return None


def _status_of(error: Any) -> int:
    for name in ("code", "status", "status_code") if isinstance(error, dict) else ():
        if re.fullmatch(r"[45]\d\d", code := str(error.get(name))):
            return int(code)
    return next((status for status, words in _STATUS_OF_WORDS.items() if words.search(str(error))), 502)
