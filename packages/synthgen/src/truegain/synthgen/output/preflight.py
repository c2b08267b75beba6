"""The checks that a run and its dry run share, and the method that a run uses when the user names none."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.synthgen.llm.client import is_configured
from truegain.synthgen.llm.journal import Route
from truegain.synthgen.output.files import require_writable, written_files
from truegain.synthgen.output.rows import Output
from truegain.synthgen.settings import Settings

MAX_ROWS = 1_000_000


def resolve_method(settings: Settings, *, prompted: bool = False) -> Settings:
    """`settings` with a method: their own, else few-shot if `prompted` or a model is set up, else replace."""
    prompts = prompted or settings.batch or is_configured(settings)
    return replace(settings, method=settings.method or ("few-shot" if prompts else "replace"))


def open_output(
    corpus: Corpus,
    wanted: Mapping[str, int],
    out: Path,
    settings: Settings,
    route: Route,
    export: Path | None,
) -> Output:
    """The output of `generate`, with a method in its settings. A run that cannot succeed is refused."""
    if route == "file" and settings.method == "replace":
        raise TruegainError("Word replacement sends no requests. Choose another --method.")
    if export:
        require_exportable(export, written_files(out), settings)
    output = Output(out, corpus, _resolve_labels(corpus, wanted), settings)
    # A file that a language model began is not finished by word replacement.
    begun = bool(output.journal.replies or output.journal.awaited())
    output.settings = resolve_method(settings, prompted=begun or route != "live")
    if not settings.method:
        _refuse_mixing(output)
    if not output.lacking:
        return output
    require_writable(*written_files(out))
    output.sources.require(output.lacking)
    if output.settings.method == "replace" and not settings.method:
        notice(
            f"No key or endpoint given: replacing words in training rows with {settings.mask_model}. For new "
            "sentences from a language model, set OPENAI_API_KEY or give --base-url, and another --out."
        )
    return output


def _resolve_labels(corpus: Corpus, wanted: Mapping[str, int]) -> dict[str, int]:
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labels, so it has no examples of any class.")
    for name, count in wanted.items():
        if not 0 <= count <= MAX_ROWS:
            raise TruegainError(f'{count:,} rows of "{name}" are asked for. Give 0 to {MAX_ROWS:,}.')
    return {corpus.label_set.resolve(name, place="--label").name: int(n) for name, n in wanted.items()}


def require_exportable(export: Path, written: Iterable[Path], settings: Settings) -> None:
    """Refuse a file for requests that exists, or is one of those `written` by the run."""
    if export.exists() or export.resolve() in map(Path.resolve, written):
        raise TruegainError(f"{export} is taken. Give --export a new file name.")
    if len(settings.chat_models) > 1:
        raise TruegainError("A file of requests is for one model. Give one --model.")
    require_writable(export)


def _refuse_mixing(output: Output) -> None:
    """Replaced words must not stand in for a language model's sentences, nor the reverse, unless asked to."""
    method = output.settings.method
    for row in output.rows:
        if (made := row.provenance) and made.method and (made.method == "replace") != (method == "replace"):
            raise TruegainError(
                f'{output.path} holds rows made by the method "{made.method}", and this run would use '
                f'"{method}". Give another --out, or --method {method} to count those rows and add to them.'
            )
