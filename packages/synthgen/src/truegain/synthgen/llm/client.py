"""The server's address and key, calls through OpenAI's SDK, and the remedy for each kind of error."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from truegain.core.errors import TruegainError
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"

_CONNECT_TIMEOUT = 10.0
_MAX_QUOTE_LENGTH = 300
_MIN_SECRET_LENGTH, _LONGEST_WORD = 8, 15


class ServiceError(TruegainError):
    """A failed call to the Batch API."""

    response: Response


class Client:
    """One OpenAI-compatible server. Nothing is sent, and no key is needed, until a method says so."""

    def __init__(self, settings: Settings) -> None:
        self.url = _normal_url(settings.base_url or _environment_url() or OPENAI_URL)
        if (name := settings.api_key_env) and not _variable(name):
            # What does not look like a variable's name may be the key itself, and is not repeated.
            shown = name if name.isupper() and name.isidentifier() else "The variable"
            raise TruegainError(
                f"{shown} is not set. Put the key into an environment variable, and give --api-key-env the "
                "name of that variable, without a $."
            )
        self.key_name = name or _key_name(self.url)
        self.is_openai = self.url == OPENAI_URL
        self.is_azure = self.url.endswith("/openai/v1") and ".azure." in self.url
        self.lacks_key = self.is_openai and not _variable(self.key_name)
        self._timeout = settings.timeout

    def key(self) -> str:
        """The key to send, or "" for a server that gets none."""
        if self.lacks_key:
            raise TruegainError(
                "OPENAI_API_KEY is not set. Set it, name another server with --base-url, "
                "or pass --method replace, which needs neither."
            )
        key = _variable(self.key_name)
        if not (key.isascii() and key.isprintable()):
            raise TruegainError(f"{self.key_name} holds characters that no key has. Set it again.")
        return key

    def scrub(self, text: str, *, prose: bool = False) -> str:
        """`text` without any key: servers echo them in their errors.

        `prose` keeps a key that is a plain word: local servers get such ("anything"), and sentences use them.
        """
        for key in map(_variable, ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", self.key_name)):
            if len(key) >= _MIN_SECRET_LENGTH and not (prose and key.isalpha() and len(key) <= _LONGEST_WORD):
                text = text.replace(key, "[key]")
        return text

    @cached_property
    def sdk(self) -> "OpenAI":
        import httpx2
        import openai

        # The SDK reads further account headers from the environment; they go only where the key goes.
        hooks = [] if self.key_name == "OPENAI_API_KEY" else [_strip_account_headers]
        return openai.OpenAI(
            api_key=self.key() or "none",
            base_url=self.url,
            max_retries=0,
            timeout=httpx2.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": hooks}),
        )

    def complete(self, body: dict[str, Any]) -> Response:
        """Send the chat request `body`, with no retry."""
        import httpx2
        import openai

        try:
            raw = self.sdk.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            raw = error.response
        except openai.APIConnectionError as error:
            unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            return Response(0, self.scrub(str(error.__cause__ or error)), sent=not unsent)
        response = Response.of(raw.status_code, raw.text, raw.headers)
        return replace(response, body=self.scrub(response.body, prose=response.status == 200))

    def call(self, action: str, call: Callable[["OpenAI"], Any], *, may_be_absent: bool = False) -> Any:
        """The result of `call` on the SDK, or a ServiceError that says "Could not `action`".

        With `may_be_absent`, the result is None if the server has no such thing.
        """
        import openai

        try:
            return call(self.sdk)
        except openai.APIError as error:
            response = Response(getattr(error, "status_code", 0), self.scrub(error.message))
        if may_be_absent and response.absent:
            return None
        remedy = self.remedy(response, None) or "Run the same command again later; nothing is lost."
        failure = ServiceError(f"Could not {action}: {self.describe(response)} {remedy}")
        failure.response = response
        raise failure

    def quote(self, response: Response) -> str:
        """An error's message, fit to be printed."""
        said = " ".join(self.scrub(response.message).split())[:_MAX_QUOTE_LENGTH].rstrip(".")
        return "".join(filter(str.isprintable, said))

    def describe(self, response: Response) -> str:
        said = self.quote(response)
        outcome = f"answered {response.status}" if response.status else "gave no answer"
        return f"{self.url} {outcome}" + (f' ("{said}").' if said else ".")

    def remedy(self, response: Response, model: str | None) -> str | None:
        """What to do about an error that no retry will mend, if it is one. A batch call has no `model`."""
        if response.out_of_credit:
            return "The account is out of credit or over its limit. Add credit, then run the same command."
        denied = response.bad_key or response.status == 403
        if denied and self.key_name:
            return f"Check the key in {self.key_name}, and that it may use the model."
        if denied:
            return "No key was sent to this address. Name the variable that holds it with --api-key-env."
        if response.status in (404, 405, 501) and model is None:
            return "The server may have no Batch API: leave out --batch."
        if response.status in (404, 405) or "model_not_found" in response.body:
            return f'Check that it serves "{model}" (--model), and that --base-url is right: most end in /v1.'
        if 300 <= response.status < 400:
            return "Redirects are not followed. Give the final address with --base-url."
        return None


def is_configured(settings: Settings) -> bool:
    """Whether `settings` or the environment give a key, an endpoint or a model."""
    given = settings.base_url or settings.models or settings.api_key_env
    return bool(given or _variable("OPENAI_API_KEY") or _environment_url())


def _variable(name: str | None) -> str:
    return os.environ.get(name or "", "").strip()


def _azure_url() -> str:
    return _variable("AZURE_OPENAI_ENDPOINT") if _variable("AZURE_OPENAI_API_KEY") else ""


def _environment_url() -> str:
    """The address that the environment names. With both OpenAI's and Azure's variables set, OpenAI's."""
    return _variable("OPENAI_BASE_URL") or ("" if _variable("OPENAI_API_KEY") else _azure_url())


def _key_name(url: str) -> str | None:
    """A key goes only to OpenAI, or to the address that the environment itself pairs with it."""
    if _azure_url() and url == _normal_url(_azure_url()):
        return "AZURE_OPENAI_API_KEY"
    trusted = (OPENAI_URL, _normal_url(_variable("OPENAI_BASE_URL") or OPENAI_URL))
    return "OPENAI_API_KEY" if url in trusted else None


def _normal_url(url: str) -> str:
    """One spelling of a base URL. A bare host gets the usual path."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username or parts.query or not url.strip().isprintable():
        raise TruegainError(
            "The base URL must look like http://localhost:8000/v1, with no user name, password or query. "
            "Check --base-url, truegain.toml and OPENAI_BASE_URL."
        )
    path = parts.path.rstrip("/") or ("/openai/v1" if ".azure." in parts.netloc else "/v1")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _strip_account_headers(request: Any) -> None:
    custom = [line.partition(":")[0].strip() for line in _variable("OPENAI_CUSTOM_HEADERS").splitlines()]
    for name in ("OpenAI-Organization", "OpenAI-Project", *custom):
        request.headers.pop(name, None)
