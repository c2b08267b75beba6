"""The `truegain` command."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from truegain import study as api
from truegain import synthgen
from truegain.core.commands.command import App, AsJson, Labels, Scheduler, Seed, show
from truegain.core.commands.option_groups import grouped
from truegain.core.errors import TruegainError
from truegain.core.file_options import FILE_KINDS, Options, naming_options_of
from truegain.core.report.blocks import Table
from truegain.core.runtime.console import notice
from truegain.synthgen.cli import ApiKeyEnv, BarRows, BarWords, ListRows, Prices
from truegain.trainer.cli import Device

app = App("Balance a skewed corpus with generated sentences, and learn how much of the gain is true.")


@app.command()
@grouped
def init(
    file: Annotated[Path, Argument(help=FILE_KINDS)],
    *,
    labels: Annotated[
        Path | None, Option(help="A label set that you have. Default: write labels.toml.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the project's files if they exist.")] = False,
    as_json: AsJson = False,
    importing: Options,
) -> None:
    """Start a project here: write truegain.toml and a label set for a file of labelled text.

    Other commands then need no file name. Column options are needed only where the file is ambiguous.
    """
    from truegain.core.commands.summaries import check_blocks

    with naming_options_of("truegain init"):
        project = api.init_project(file, options=importing, labels=labels, force=force)
    neutral = project.label_set.neutral
    table = Table(
        f"{file}: {project.rows:,} rows",
        ["Class", "Sentences"],
        list(project.sentences.items()),
        f"Language: {project.language}. Neutral class: {neutral or 'not named'}."
        + " A repeated sentence counts once, and one with no clear label not at all."
        * (sum(project.sentences.values()) < project.rows),
    )
    findings = check_blocks(project.findings, project.rows) if project.findings else []
    steps = (f"  {number}. {step}" for number, step in enumerate(_next_steps(project), 1))
    wrote = f"Wrote {', '.join(map(str, project.written))}."
    if project.corpus != file:
        again = shlex.join(["corpus", "import", str(file), *importing.words, "--out", str(project.corpus)])
        wrote += f" Commands read {project.corpus}. If {file} changes, run:\n  {again}"
    show(project.to_dict(), table, *findings, wrote, "\nNext:", *steps, as_json=as_json)


def _next_steps(project: "api.NewProject") -> Iterator[str]:
    classes = project.label_set.labels
    task = (
        "describe each class" if not all(label.description for label in classes) else "read the descriptions"
    )
    if any(not any(map(str.isalpha, label.name)) for label in classes):
        task += ", give it a name in words (with its code under `aliases`)"
    yield f"In {project.labels}, {task}, and check the language and the neutral class."
    yield "`truegain study --quick` trains a first model in minutes, and needs no key."
    yield "`synthgen fill --model gpt-4o --dry-run` shows a prompt and the cost, and sends nothing."
    yield (
        "`truegain study --model gpt-4o` generates, trains and writes study/report.html. "
        "Without --model it needs no key, and only replaces words."
    )


@app.command()
def study(
    corpus: Annotated[
        Path | None, Argument(help="Labelled text. Default: truegain.toml's, else the bundled sample.")
    ] = None,
    out: Annotated[Path, Option(help="The study's folder. A rerun takes it up.")] = Path("study"),
    synthetic: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", help="Synthetic rows to use; none are generated. Repeat it to compare generators."
        ),
    ] = None,
    pool: Annotated[
        Path | None,
        Option(metavar="FILE", help="Uncoded text, for self-training and for the LLM of --model to label."),
    ] = None,
    model_labelled: Annotated[
        Path | None,
        Option(metavar="P", help="A model's answers to uncoded text, to use in place of buying labels."),
    ] = None,
    pool_rows: Annotated[int, Option(help="The most rows of --pool to use.")] = 5_000,
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A Hugging Face name or folder. Repeat it to have the validation rows choose one. "
            "Default: XLM-R; MiniLM for the sample or --quick.",
        ),
    ] = None,
    device: Device = "auto",
    steps: Annotated[
        int | None, Option(min=1, help="Training steps for every model. Default: by the corpus's size.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(help="Folds of cross-validation; 1 for one split. Default: 5, or 1 if a test split is given."),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(min=1, help="How often to fine-tune each model. Default: 1, or 3 without folds."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Fit linear heads in place of fine-tuning: a first verdict and model.")
    ] = False,
    screen: Annotated[
        bool, Option("--screen", help="Of the paper's models, train only 1 and 2b --seeds times.")
    ] = False,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A method of `trainer train` to try beside soft-two-stage, or all. Default: mixed.",
        ),
    ] = None,
    dose: Annotated[bool, Option("--dose", help="Also train on 10% and 30% of the synthetic rows.")] = False,
    keyless: Annotated[
        bool, Option("--keyless", help="Also try rows made by replacing words, which cost nothing.")
    ] = False,
    protocol: Annotated[
        Literal["true", "paper"], Option(help="paper: its leaky procedure, and how its score falls.")
    ] = "true",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only check, and estimate time and cost; write and buy nothing.")
    ] = False,
    model: Annotated[str | None, Option(help="Label and generate with this LLM, such as gpt-4o.")] = None,
    base_url: Annotated[str | None, Option(help="The LLM's OpenAI-compatible address.")] = None,
    api_key_env: ApiKeyEnv = None,
    recipe: Annotated[Literal["diverse", "paper"], Option(help="How the LLM is prompted.")] = "diverse",
    max_cost: Annotated[
        float | None,
        Option(min=0, help="The most that all runs in --out spend together, in USD. Default: 20."),
    ] = None,
    price: Prices = None,
    list_rows: ListRows = False,
    barred_rows: BarRows = None,
    barred_words: BarWords = None,
    mask_model: Annotated[
        str | None, Option(help="The masked language model that replaces words. Default: XLM-R.")
    ] = None,
    spacy_model: Annotated[str | None, Option(help="A spaCy model's name or folder.")] = None,
    scheduler: Scheduler = None,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Split, label, generate, train, compare and export: the paper's whole study, with controls.

    No endpoint is called unless --model, --base-url or truegain.toml names one.
    """
    from truegain.core.corpus import Corpus, load_label_set
    from truegain.core.project import SAMPLE, corpus_path
    from truegain.study.settings import SAMPLE_STEPS, SMALL_ENCODER, Settings

    if synthetic and (model or base_url) and (model_labelled or not pool):
        raise TruegainError("With --synthetic nothing is generated. Leave it out, or --model and --base-url.")
    path = corpus_path(corpus)
    human = Corpus.load(path, label_set=load_label_set(labels))
    given = [Corpus.load(file, label_set=human.label_set, synthetic=True) for file in synthetic or ()]
    first_run = path == SAMPLE and not (encoder or steps or quick)
    settings = Settings(
        encoder=encoder[0] if encoder else SMALL_ENCODER if path == SAMPLE else "",
        other_encoders=tuple((encoder or [])[1:]),
        device=device,
        steps=steps or (SAMPLE_STEPS if first_run and protocol == "paper" else None),
        folds=folds,
        seeds=seeds or 0,
        quick=quick,
        only_winner=first_run and protocol == "true" and not seeds and "adversarial" not in (method or ()),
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
        pool_rows=pool_rows,
        spacy_model=spacy_model,
        seed=seed,
    )
    shared: dict[str, Any] = {"synthetic": given, "settings": settings, "scheduler": scheduler}
    shared |= {"pool": pool, "model_labelled": model_labelled}
    if dry_run or list_rows:
        expected = api.estimate(human, out, protocol=protocol, **shared)
        bought = filter(None, [expected.labelling, expected.generation])
        listed = [synthgen.of_estimate(each, list_rows=True)[0] for each in bought if list_rows]
        show(expected.to_dict(), *listed, expected.summary, as_json=as_json)
        return
    run = api.run_paper_protocol if protocol == "paper" else api.run_study
    results = run(human, out, **shared)
    show(results.to_dict(), *results.screen, as_json=as_json)
    shipped = f", and the model is in {out / 'model'}" if (out / "model").exists() else ""
    notice(f"\nThe report is {out / 'report.html'}{shipped}.")
    if (gold := out / "folds" / "gold.jsonl").exists():
        notice(
            f"For class shares, predict your uncoded text with {gold.parent} as the model, "
            f"and give `evalkit shares` the option --gold {gold}."
        )
