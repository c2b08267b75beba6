"""Sending a request through OpenAI's SDK, and what a failure means."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from truegain.core.errors import TruegainError
from truegain.synthgen.answers import Answer
from truegain.synthgen.credentials import OPENAI_URL, base_url, key_name, scrub, variable
from truegain.synthgen.settings import Settings

if TYPE_CHECKING:
    import openai

_CONNECT_TIMEOUT = 10.0
_NO_KEY = "none"
_SHOWN = 300


@dataclass(frozen=True)
class Endpoint:
    url: str
    timeout: float
    key_name: str | None
    """The environment variable whose key belongs to this address, if any does."""

    @classmethod
    def of(cls, settings: Settings) -> "Endpoint":
        url = base_url(settings)
        if (name := settings.api_key_env) and not variable(name):
            # What does not look like a variable's name may be the key itself, and is not repeated.
            shown = name if name.isupper() and name.isidentifier() else "The variable"
            raise TruegainError(
                f"{shown} is not set. Put the key into an environment variable, and give --api-key-env the "
                "name of that variable, without a $."
            )
        return cls(url, settings.timeout, name or key_name(url))

    @property
    def is_openai(self) -> bool:
        return self.url == OPENAI_URL

    @property
    def is_azure(self) -> bool:
        return self.url.endswith("/openai/v1") and ".azure." in self.url

    @property
    def lacks_key(self) -> bool:
        return self.is_openai and not variable(self.key_name or "")

    def key(self) -> str:
        """The key to send, or "" for a server that gets none."""
        if self.lacks_key:
            raise TruegainError(
                "OPENAI_API_KEY is not set. Set it, name another server with --base-url, "
                "or pass --method replace, which needs neither."
            )
        key = variable(self.key_name or "")
        if not (key.isascii() and key.isprintable()):
            raise TruegainError(f"{self.key_name} holds characters that no key has. Set it again.")
        return key

    def scrub(self, text: str, *, prose: bool = False) -> str:
        return scrub(text, self.key_name, prose=prose)

    @cached_property
    def client(self) -> "openai.OpenAI":
        import httpx2
        import openai

        # The SDK reads further account headers from the environment; they go only where the key goes.
        hooks = [] if self.key_name == "OPENAI_API_KEY" else [_strip_account_headers]
        return openai.OpenAI(
            api_key=self.key() or _NO_KEY,
            base_url=self.url,
            max_retries=0,
            timeout=httpx2.Timeout(self.timeout, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": hooks}),
        )

    def connect(self) -> None:
        """Check the key and build the client, once, before threads share it."""
        _ = self.client

    def complete(self, body: dict[str, Any]) -> Answer:
        """Send one chat request, once."""
        import httpx2
        import openai

        try:
            response = self.client.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            return Answer(0, self.scrub(str(error.__cause__ or error)), sent=not unsent)
        answer = Answer.of(response.status_code, response.text, response.headers)
        return replace(answer, body=self.scrub(answer.body, prose=answer.status == 200))

    @contextmanager
    def explaining(self, action: str) -> Iterator[None]:
        """Turn the SDK's errors into one message."""
        import openai

        try:
            yield
        except openai.APIError as error:
            status = getattr(error, "status_code", 0)
            answer = Answer(status, self.scrub(error.message))
            remedy = self.remedy(answer, None) or "Run the same command again later; nothing is lost."
            raise TruegainError(f"Could not {action}: {self.describe(answer)} {remedy}") from None

    def quote(self, answer: Answer) -> str:
        """An error's message, fit to be printed."""
        said = " ".join(self.scrub(answer.message).split())[:_SHOWN].rstrip(".")
        return "".join(filter(str.isprintable, said))

    def describe(self, answer: Answer) -> str:
        said = self.quote(answer)
        outcome = f"answered {answer.status}" if answer.status else "gave no answer"
        return f"{self.url} {outcome}" + (f' ("{said}").' if said else ".")

    def remedy(self, answer: Answer, model: str | None) -> str | None:
        """What to do about a failure that no retry will mend, or None for any other."""
        if answer.out_of_credit:
            return "The account is out of credit or over its limit. Add credit, then run the same command."
        denied = answer.bad_key or answer.status == 403
        if denied and self.key_name:
            return f"Check the key in {self.key_name}, and that it may use the model."
        if denied:
            return "No key was sent to this address. Name the variable that holds it with --api-key-env."
        if answer.status in (404, 405, 501) and model is None:
            return "The server may have no Batch API: leave out --batch."
        if answer.status in (404, 405) or "model_not_found" in answer.body:
            return f'Check that it serves "{model}" (--model), and that --base-url is right: most end in /v1.'
        if 300 <= answer.status < 400:
            return "Redirects are not followed. Give the final address with --base-url."
        return None


def _strip_account_headers(request: Any) -> None:
    custom = [line.partition(":")[0].strip() for line in variable("OPENAI_CUSTOM_HEADERS").splitlines()]
    for name in ("OpenAI-Organization", "OpenAI-Project", *custom):
        request.headers.pop(name, None)
