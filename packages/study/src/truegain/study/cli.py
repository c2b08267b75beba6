"""The `truegain` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from truegain.core.command import App, AsJson, Labels, Scheduler, Seed, show
from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.core.memory import no_collection, set_aside
from truegain.study.starting_cli import init
from truegain.synthgen.cli import ApiKeyEnv, BarRows, BarWords, ListRows, Prices

app = App("Balance a skewed corpus with generated sentences, and learn how much of the gain is true.")
app.command()(init)


@app.command()
def study(
    corpus: Annotated[
        Path | None, typer.Argument(help="Labelled text. Default: truegain.toml's, else the bundled sample.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The study's folder. A rerun takes it up.")] = Path("study"),
    synthetic: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Synthetic rows to use; none are generated. Repeat it to compare generators."
        ),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="A Hugging Face name or folder. Default: XLM-R; MiniLM for the sample.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps for every model. Default: by the corpus's size.")
    ] = None,
    seeds: Annotated[int, typer.Option(help="How often to train each model. A verdict needs several.")] = 1,
    screen: Annotated[
        bool, typer.Option("--screen", help="Train each model once, and only a shortlist --seeds times.")
    ] = False,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A method of `trainer train` to try beside soft-two-stage, or all. Default: mixed.",
        ),
    ] = None,
    dose: Annotated[
        bool, typer.Option("--dose", help="Also train on 10% and 30% of the synthetic rows.")
    ] = False,
    keyless: Annotated[
        bool, typer.Option("--keyless", help="Also try rows made by replacing words, which cost nothing.")
    ] = False,
    protocol: Annotated[
        Literal["true", "paper"], typer.Option(help="paper: its leaky procedure, and how its score falls.")
    ] = "true",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check, and estimate time and cost; write and buy nothing.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="Generate with this LLM, such as gpt-4o.")] = None,
    base_url: Annotated[str | None, typer.Option(help="Generate at this OpenAI-compatible address.")] = None,
    api_key_env: ApiKeyEnv = None,
    recipe: Annotated[Literal["diverse", "paper"], typer.Option(help="How the LLM is prompted.")] = "diverse",
    max_cost: Annotated[
        float | None,
        typer.Option(min=0, help="The most that all runs in --out spend together, in USD. Default: 20."),
    ] = None,
    price: Prices = None,
    list_rows: ListRows = False,
    barred_rows: BarRows = None,
    barred_words: BarWords = None,
    mask_model: Annotated[
        str | None, typer.Option(help="The masked language model that replaces words. Default: XLM-R.")
    ] = None,
    spacy_model: Annotated[str | None, typer.Option(help="A spaCy model's name or folder.")] = None,
    scheduler: Scheduler = None,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Split, generate, train, compare and export: the paper's whole study, with controls.

    No endpoint is called unless --model, --base-url or truegain.toml names one.
    """
    from truegain import synthgen
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.project import SAMPLE, corpus_path
    from truegain.study.preparing import prepare
    from truegain.study.settings import SAMPLE_ENCODER, SAMPLE_STEPS, Settings

    if synthetic and (model or base_url):
        raise TruegainError("With --synthetic nothing is generated. Leave it out, or --model and --base-url.")
    path = corpus_path(corpus)
    human = Corpus.load(path, label_set=load_label_set(labels))
    given = [Corpus.load(file, label_set=human.label_set, synthetic=True) for file in synthetic or ()]
    settings = Settings(
        encoder=encoder or (SAMPLE_ENCODER if path == SAMPLE else Settings.encoder),
        steps=steps or (SAMPLE_STEPS if path == SAMPLE and not encoder else None),
        seeds=seeds,
        screen=screen,
        methods=tuple(method or Settings.methods),
        dose=dose,
        keyless=keyless,
        generator=synthgen.Settings.from_project(
            models=(model,) if model else None,
            base_url=base_url,
            api_key_env=api_key_env,
            recipe=recipe,
            max_cost=max_cost,
            price=price,
            mask_model=mask_model,
            barred_rows=tuple(barred_rows or ()),
            barred_words=tuple(barred_words or ()),
            seed=seed,
        ),
        spacy_model=spacy_model,
        seed=seed,
    )
    # A mistake in the files or options is told before PyTorch is loaded, which takes seconds.
    prepare(human, given)
    with no_collection():
        from truegain.study.answer import answer
        from truegain.study.opening import estimate
        from truegain.study.protocol import run_paper_protocol
        from truegain.study.running import run_study
        from truegain.study.tables import overview
        from truegain.synthgen import of_estimate

    with set_aside():
        if dry_run or list_rows:
            expected = estimate(
                human, out, synthetic=given, settings=settings, protocol=protocol, scheduler=scheduler
            )
            listed = (
                of_estimate(expected.generation, list_rows=True)[:1]
                if list_rows and expected.generation
                else []
            )
            show(expected.to_dict(), *listed, expected.summary, as_json=as_json)
            return
        if protocol == "paper":
            paper = run_paper_protocol(human, out, synthetic=given, settings=settings, scheduler=scheduler)
            show(paper.to_dict(), paper.table, "\n\n".join(paper.answer), as_json=as_json)
        else:
            results = run_study(human, out, synthetic=given, settings=settings, scheduler=scheduler)
            show(results.to_dict(), overview(results), "\n\n".join(answer(results)), as_json=as_json)
    shipped = f", and the model is in {out / 'model'}" * (out / "model").exists()
    notice(f"\nThe report is {out / 'report.html'}{shipped}.")
