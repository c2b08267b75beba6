"""The `synthgen` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from truegain.core.commands.command import App, AsJson, Labels, Seed, show
from truegain.core.commands.option_groups import grouped
from truegain.core.errors import TruegainError
from truegain.synthgen.settings import Method, Recipe, Settings
from truegain.synthgen.text.plurals import counted

if TYPE_CHECKING:
    from truegain.synthgen import CostEstimate

app = App("Have a language model label your own texts, or write sentences for the rare classes of a corpus.")

_OUT = Path("synthetic.jsonl")

Data = Annotated[Path | None, Option(help="The corpus. Default: truegain.toml's, else the bundled sample.")]
Out = Annotated[Path, Option(help="The JSONL file to write or top up.")]
BaseUrl = Annotated[str | None, Option(help="An OpenAI-compatible server, such as http://localhost:8000/v1.")]
ApiKeyEnv = Annotated[
    str | None, Option(metavar="NAME", help="The environment variable that holds the key for --base-url.")
]
Prices = Annotated[tuple[float, float] | None, Option(help="USD for a million input and output tokens.")]
ListRows = Annotated[bool, Option("--list-rows", help="A dry run that lists every row that may be sent.")]
BarRows = Annotated[
    list[str] | None, Option("--bar-row", metavar="ID", help="Never send this row. Repeat it for several.")
]
BarWords = Annotated[
    list[str] | None,
    Option("--bar-word", metavar="WORD", help="Neither send nor accept a text with this word. Repeat it."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show a prompt and an estimate, and send nothing.")]
Export = Annotated[Path | None, Option(help="Write the requests to this file, and send nothing.")]
Import = Annotated[Path | None, Option("--import", help="Read the replies to exported requests.")]


@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """The options of any command that asks a language model. Each is the field of `Settings` of its name."""

    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="Repeat it to mix models. Default: gpt-4o.")
    ] = None
    base_url: BaseUrl = None
    api_key_env: ApiKeyEnv = None
    max_cost: Annotated[
        float | None, Option(help="The cap in USD, over all runs that write --out. Default: 20.")
    ] = None
    price: Prices = None
    barred_rows: BarRows = None
    barred_words: BarWords = None
    batch: Annotated[
        bool, Option("--batch", help="Use the Batch API, at half price. Run again to collect.")
    ] = False
    templates: Annotated[
        Path | None, Option(help="A folder of prompt templates; see `synthgen templates`.")
    ] = None
    temperature: Annotated[
        float | None, Option(help="Default: 0.6 for the paper's recipe, 0 to label, else 1.")
    ] = None
    per_request: Annotated[
        int | None, Option(help="Sentences a request. Default: 20 to 40; 3 for rewrites; 80 to label.")
    ] = None
    concurrency: Annotated[
        int | None, Option(help="The most requests in flight. Default: 64; 256 small ones.")
    ] = None
    timeout: Annotated[float, Option(help="Seconds after which a request counts as lost.")] = Settings.timeout
    seed: Seed = 0

    def settings(self, **further: Any) -> Settings:
        """These options and a command's `further` ones, over those of truegain.toml."""
        given = (vars(self) | further).items()
        return Settings.from_project(
            **{name: tuple(v) or None if isinstance(v, list) else v for name, v in given}
        )


def _require_one_route(
    options: RequestOptions, export: Path | None, replies: Path | None, *, dry_run: bool
) -> None:
    if sum(map(bool, (options.batch, export, replies))) > 1 or (dry_run and replies):
        raise TruegainError(
            "Give only one of --batch, --export and --import, and no --dry-run with --import."
        )


def _show_estimate(estimate: "CostEstimate", *, list_rows: bool, as_json: bool) -> None:
    from truegain.synthgen import summaries

    show(estimate.to_dict(), *summaries.of_estimate(estimate, list_rows=list_rows), as_json=as_json)
    if estimate.blocked:
        raise TruegainError(f"The run would send nothing: {estimate.blocked}.")


@app.command()
@grouped
def label(
    *,
    file: Annotated[Path, typer.Argument(help="The texts to label, in any format that `corpus` reads.")],
    data: Annotated[Path | None, Option(help="The coded corpus. Default: truegain.toml's.")] = None,
    out: Annotated[Path, Option(help="The file to write: .jsonl, .csv or .xlsx.")] = Path("labelled.jsonl"),
    labels: Labels = None,
    text_column: Annotated[
        str | None, Option(help="The column to label. Default: found by its name.")
    ] = None,
    examples: Annotated[
        int | None, Option(help="Coded rows to show the model. Default: 100, and one for each class.")
    ] = None,
    dry_run: DryRun = False,
    list_rows: ListRows = False,
    export: Export = None,
    replies: Import = None,
    as_json: AsJson = False,
    options: RequestOptions,
) -> None:
    """Have a language model label every row of a file, as the corpus's coders would. It resumes."""
    from truegain import synthgen
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.file_options import naming_options_of
    from truegain.core.project import Project, corpus_path
    from truegain.synthgen import summaries

    if not (data or Project.load().corpus):
        raise TruegainError(
            "Give --data, the coded corpus whose classes and examples the model is to follow."
        )
    dry_run = dry_run or list_rows
    _require_one_route(options, export, replies, dry_run=dry_run)
    settings = options.settings(examples=examples)
    corpus = Corpus.load(corpus_path(data), label_set=load_label_set(labels))
    with naming_options_of("synthgen label", "--text-column"):
        if dry_run:
            estimate = synthgen.estimate_labelling(
                file, corpus, out, settings=settings, text_column=text_column, export=export
            )
            _show_estimate(estimate, list_rows=list_rows, as_json=as_json)
            return
        result = synthgen.label(
            file, corpus, out, settings=settings, text_column=text_column, export=export, replies=replies
        )
    show(result.to_dict(), *summaries.of_labelling(result), as_json=as_json)
    if result.failed or result.unasked:
        raise TruegainError(summaries.unanswered(result))


@grouped
def _generate(
    *,
    context: typer.Context,
    label: Annotated[
        list[str] | None,
        Option("--emotion", "--label", metavar="NAME", help="generate: the class. Repeat it for several."),
    ] = None,
    n: Annotated[int | None, Option("--n", "-n", help="generate: accepted rows of each class.")] = None,
    data: Data = None,
    out: Out = _OUT,
    labels: Labels = None,
    method: Annotated[
        Method | None, Option(help="Default: few-shot with a key or an endpoint, else replace.")
    ] = None,
    recipe: Annotated[
        Recipe, Option(help="diverse: many sentences a request. paper: one.")
    ] = Settings.recipe,
    pivots: Annotated[
        list[str] | None,
        Option("--pivot", metavar="CODE", help="For back-translation. Default: en, fr, es, pl."),
    ] = None,
    mask_model: Annotated[
        str, Option(help="The masked language model of --method replace.")
    ] = Settings.mask_model,
    dry_run: DryRun = False,
    list_rows: ListRows = False,
    export: Export = None,
    replies: Import = None,
    as_json: AsJson = False,
    options: RequestOptions,
) -> None:
    """Both `generate` and `fill`, which differ only in where the wanted numbers come from."""
    from truegain import synthgen
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.project import corpus_path
    from truegain.core.storage.files import protect_inputs
    from truegain.synthgen import summaries
    from truegain.synthgen.output.files import rejects_path

    dry_run = dry_run or list_rows
    filling = context.info_name == "fill"
    if filling and (label or n is not None):
        raise TruegainError("`fill` works out the classes and their numbers itself. Use `generate` for one.")
    if not filling and (not label or n is None):
        raise TruegainError("Give a class and a number: synthgen generate --label CLASS --n 100")
    _require_one_route(options, export, replies, dry_run=dry_run)
    settings = options.settings(method=method, recipe=recipe, pivots=pivots, mask_model=mask_model)
    data = corpus_path(data)
    for written in (out, rejects_path(out)):
        protect_inputs(written, data, replies)
    corpus = Corpus.load(data, label_set=load_label_set(labels))
    wanted = synthgen.fill_sizes(corpus) if filling else dict.fromkeys(label or [], n or 0)

    if dry_run:
        estimate = synthgen.estimate(corpus, wanted, out, settings=settings, export=export)
        _show_estimate(estimate, list_rows=list_rows, as_json=as_json)
        return
    if export:
        result = synthgen.export_requests(corpus, wanted, out, export, settings=settings)
    elif replies:
        result = synthgen.import_replies(corpus, wanted, out, replies, settings=settings)
    else:
        result = synthgen.generate(corpus, wanted, out, settings=settings)
    show(result.to_dict(), *summaries.of_generation(result), as_json=as_json)
    if result.short:
        raise TruegainError(summaries.shortfall(result))


app.command("generate", help="Bring a file up to N accepted rows of a class. The same command resumes.")(
    _generate
)
app.command("fill", help="Bring every small class up to the paper's target size.")(_generate)


@app.command()
def cancel(
    out: Out = _OUT, base_url: BaseUrl = None, api_key_env: ApiKeyEnv = None, as_json: AsJson = False
) -> None:
    """Cancel an output's open batches, and stop waiting for its exported requests."""
    from truegain import synthgen

    count = synthgen.cancel(out, settings=Settings.from_project(base_url=base_url, api_key_env=api_key_env))
    said = f"Cancelled {counted(count, 'request')}. The next run collects whatever a batch had finished."
    show({"cancelled": count}, said, as_json=as_json)


@app.command()
def templates(
    folder: Annotated[Path, typer.Argument(help="The folder to copy them into.")], as_json: AsJson = False
) -> None:
    """Copy the prompt templates into a folder, to edit them and pass it with --templates."""
    from truegain import synthgen

    written = [str(path) for path in synthgen.copy_templates(folder)]
    show({"written": written}, *(written or [f"{folder} has all templates already."]), as_json=as_json)
