"""The address and the key that the environment gives, and keeping that key out of files and messages."""

import os
from urllib.parse import urlsplit

from truegain.core.errors import TruegainError
from truegain.synthgen.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"

_MIN_SECRET_LENGTH, _LONGEST_WORD = 8, 15


def is_configured(settings: Settings) -> bool:
    """Whether the user has given a key, an endpoint or a model."""
    given = settings.base_url or settings.models or settings.api_key_env
    return bool(given or variable("OPENAI_API_KEY") or _env_url())


def base_url(settings: Settings) -> str:
    """The address that is given, else the environment's, else OpenAI's."""
    return _normal(settings.base_url or _env_url() or OPENAI_URL)


def key_name(url: str) -> str | None:
    """A key goes only to OpenAI, or to the address that the environment itself pairs with it."""
    azure = variable("AZURE_OPENAI_ENDPOINT")
    if azure and variable("AZURE_OPENAI_API_KEY") and url == _normal(azure):
        return "AZURE_OPENAI_API_KEY"
    trusted = (OPENAI_URL, _normal(variable("OPENAI_BASE_URL") or OPENAI_URL))
    return "OPENAI_API_KEY" if url in trusted else None


def scrub(text: str, key_name: str | None, *, prose: bool = False) -> str:
    """The text without any key: servers echo them in their errors.

    `prose` keeps a key that is a plain word: local servers get such ("anything"), and sentences use them.
    """
    for key in map(variable, ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", key_name or "")):
        if len(key) >= _MIN_SECRET_LENGTH and not (prose and key.isalpha() and len(key) <= _LONGEST_WORD):
            text = text.replace(key, "[key]")
    return text


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _env_url() -> str:
    """The address that the environment names. With both OpenAI's and Azure's variables set, OpenAI's."""
    azure = variable("AZURE_OPENAI_ENDPOINT") if variable("AZURE_OPENAI_API_KEY") else ""
    return variable("OPENAI_BASE_URL") or ("" if variable("OPENAI_API_KEY") else azure)


def _normal(url: str) -> str:
    """One spelling of a base URL. A bare host gets the path at which all the served APIs live."""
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
