"""What a user can choose about a run. Light to import, for `--help`."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from truegain.core.errors import TruegainError

Method = Literal["few-shot", "paraphrase", "back-translation", "replace"]
Recipe = Literal["diverse", "paper"]

DEFAULT_MODEL = "gpt-4o"
MAX_CONCURRENCY = 512
MAX_PER_REQUEST = 100
MAX_EXAMPLES = 2_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How rows are generated or labelled. API keys are not settings: they come from the environment."""

    method: Method | None = None
    """By default few-shot prompting if a key, a server or a model is given, and else word replacement."""
    models: tuple[str, ...] = ()
    """The LLMs, which take turns. The default is gpt-4o."""
    base_url: str | None = None
    """The address of a server with OpenAI's interface."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the key for `base_url`."""
    recipe: Recipe = "diverse"
    """The few-shot prompt: "diverse" asks for many sentences at once, and "paper" for one."""
    max_cost: float = 20.0
    """The most that all runs spend on one output file, in USD."""
    seed: int = 0
    mask_model: str = "FacebookAI/xlm-roberta-base"
    """The model that replaces words."""
    price: tuple[float, float] | None = None
    """USD for a million input and a million output tokens, in place of the listed price."""
    temperature: float | None = None
    """By default 0.6 for the paper's recipe, 0 for labelling, and 1 for all else."""
    per_request: int | None = None
    """Sentences in a request. By default 20 to 40 new ones, 3 rewrites, or 80 texts to label."""
    examples: int | None = None
    """Coded rows in a labelling prompt: by default 100, or fewer if they are long, and one for each class.

    Half of them are clear cases of each class in turn, and half are random. Each is cut at 1,000 characters.
    """
    few_examples: bool = False
    """Show at most a quarter of each class's training rows, so that cross-validation can test the others."""
    most_sources: int | None = None
    """The most rows of a class whose words are replaced. Fewer take less time, and give less variety."""
    templates: Path | None = None
    """A folder of prompt templates that replace the built-in ones of the same name."""
    pivots: tuple[str, ...] = ("en", "fr", "es", "pl")
    """The languages that back-translation goes through."""
    barred_rows: tuple[str, ...] = ()
    """Ids of corpus rows that are never sent or rewritten, and neither are their near copies."""
    barred_words: tuple[str, ...] = ()
    """A text with one of these is neither sent nor accepted. `*` stands for any letters."""
    concurrency: int | None = None
    """The most requests under way at once. By default 64 for the diverse recipe, and otherwise 256."""
    timeout: float = 600.0
    """Seconds after which a request counts as lost and is sent again. One that takes far longer than the
    others is given up sooner. A lost request still counts against the cap, and a late reply is still used."""
    batch: bool = False
    """Submit through the Batch API and return. The same call collects the replies later."""

    def __post_init__(self) -> None:
        _choose("method", self.method or "few-shot", get_args(Method))
        _choose("recipe", self.recipe, get_args(Recipe))
        _limit("max_cost", self.max_cost, 0, math.inf)
        _limit("temperature", self.temperature or 0, 0, 2)
        _limit("per_request", 1 if self.per_request is None else self.per_request, 1, MAX_PER_REQUEST)
        _limit("examples", self.examples or 0, 0, MAX_EXAMPLES)
        _limit("most_sources", 1 if self.most_sources is None else self.most_sources, 1, math.inf)
        _limit("concurrency", self.most_in_flight, 1, MAX_CONCURRENCY)
        _limit("timeout", self.timeout, 0.1, 86_400)
        for rate in self.price or ():
            _limit("price", rate, 0, math.inf)
        if isinstance(self.models, str) or not all(self.models):
            raise TruegainError(f'models is {self.models!r}. Give a tuple of names, such as ("gpt-4o",).')
        if isinstance(self.barred_rows, str) or isinstance(self.barred_words, str):
            raise TruegainError('Give barred_rows and barred_words as tuples, such as ("Meier",).')
        for word in self.barred_words:
            if not word.strip("*-_ ").isprintable() or not word.strip("*-_ "):
                raise TruegainError(f"The barred word {word!r} is no word. Give its letters, on one line.")
        # Such as Anthropic's key, which a forgotten address would send to OpenAI.
        if self.api_key_env and not self.base_url and not self.api_key_env.startswith("OPENAI"):
            raise TruegainError("--api-key-env needs the address that the key belongs to. Add --base-url.")
        if self.batch and self.method == "replace":
            raise TruegainError("Word replacement sends no requests. Leave out --batch.")

    @classmethod
    def from_project(cls, **given: Any) -> "Settings":
        """The settings of `truegain.toml`, overridden by each given one that is not None. Bars add up."""
        from truegain.core.project import Project

        project = Project.load()
        endpoint = project.endpoint
        models = (endpoint.model,) if endpoint.model else None
        stored = {"base_url": endpoint.base_url, "models": models, "max_cost": endpoint.max_cost}
        chosen: dict[str, Any] = {name: v for name, v in [*stored.items(), *given.items()] if v is not None}
        settings = cls(**chosen)
        return replace(
            settings,
            barred_rows=(*project.barred.rows, *settings.barred_rows),
            barred_words=(*project.barred.words, *settings.barred_words),
        )

    @property
    def chat_models(self) -> tuple[str, ...]:
        return self.models or (DEFAULT_MODEL,)

    @property
    def most_in_flight(self) -> int:
        # A kill loses the requests in flight, so there are fewer where each is large.
        large = self.recipe == "diverse" and self.method in (None, "few-shot")
        return (64 if large else 256) if self.concurrency is None else self.concurrency


def _choose(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise TruegainError(f'The {name} "{value}" is not one of {", ".join(choices)}.')


def _limit(name: str, value: float, low: float, high: float) -> None:
    if not (low <= value <= high and math.isfinite(value)):
        allowed = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise TruegainError(f"--{name.replace('_', '-')} is {value}. Give a number {allowed}.")


DEFAULTS = Settings()
