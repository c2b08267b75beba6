"""Which method a run uses when the user names none."""

from dataclasses import replace

from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.synthgen.credentials import is_configured
from truegain.synthgen.journal import Journal
from truegain.synthgen.output import Output
from truegain.synthgen.settings import Settings


def resolve_method(settings: Settings) -> Settings:
    """The settings with the method that a new output would be made by."""
    prompts = settings.batch or is_configured(settings)
    return replace(settings, method=settings.method or ("few-shot" if prompts else "replace"))


def with_method(settings: Settings, journal: Journal, *, prompted: bool = False) -> Settings:
    """The settings with a method. A file that a language model began is not finished by another means."""
    if settings.method:
        return settings
    if _prompts(settings, journal, prompted):
        return replace(settings, method="few-shot")
    notice(
        f"No key or endpoint given: replacing words in training rows with {settings.mask_model}. "
        "For new sentences from a language model, set OPENAI_API_KEY or give --base-url, and another --out."
    )
    return replace(settings, method="replace")


def refuse_mixing(output: Output, journal: Journal, settings: Settings, *, prompted: bool) -> None:
    """Replaced words must not stand in for a language model's sentences, nor the reverse, unless asked to."""
    if settings.method:
        return
    prompts = _prompts(settings, journal, prompted)
    for row in output.rows:
        if (made := row.provenance) and made.method and (made.method == "replace") == prompts:
            method = "few-shot" if prompts else "replace"
            raise TruegainError(
                f'{output.path} holds rows made by the method "{made.method}", and this run would use '
                f'"{method}". Give another --out, or --method {method} to count those rows and add to them.'
            )


def _prompts(settings: Settings, journal: Journal, prompted: bool) -> bool:
    return prompted or is_configured(settings) or bool(journal.replies or journal.awaited())
