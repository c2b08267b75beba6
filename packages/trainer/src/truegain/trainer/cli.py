"""The `trainer` command."""

import os
from pathlib import Path
from typing import Annotated, cast

import typer

from truegain.core.commands.command import App, AsJson, Labels, Scheduler, Seed, show
from truegain.core.file_options import naming_options_of
from truegain.core.report.blocks import Table
from truegain.trainer.settings import (
    DEFAULT_METHOD,
    MAX_UNLABELLED,
    METHODS,
    MethodName,
    Recipe,
    Settings,
    check_device,
)

app = App("Train a text classifier, export it to ONNX, and predict with it.")
Model = Annotated[Path, typer.Argument(help="A folder that `trainer train` wrote.")]

Device = Annotated[
    str, typer.Option(metavar="NAME", help="cpu, mps, cuda or cuda:N. auto takes a GPU that works.")
]


@app.command()
def train(
    file: Annotated[
        Path | None, typer.Argument(help="The corpus. Default: truegain.toml's, else the bundled sample.")
    ] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    synthetic: Annotated[Path | None, typer.Option(help="Generated rows, for training only.")] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"How they are used: {', '.join(METHODS)}. Default: {DEFAULT_METHOD}."
        ),
    ] = None,
    synthetic_weight: Annotated[
        float | None, typer.Option(help="Their weight against a human row. Default: 1; 0.3 if down-weighted.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(help="A model of the human rows, to relabel or filter. Default: train one.")
    ] = None,
    model_labelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A model's answers to more texts, for training only. Repeatable."),
    ] = None,
    encoder: Annotated[str, typer.Option(help="A Hugging Face model's name or folder.")] = Settings.encoder,
    linear: Annotated[
        bool, typer.Option("--linear", help="Fit a linear head on the frozen encoder, in seconds.")
    ] = False,
    recipe: Annotated[
        Recipe, typer.Option(help="paper: hard labels, and the highest probability wins.")
    ] = "default",
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Decide each label on its own, as for rows with `labels`.")
    ] = False,
    oversample: Annotated[
        bool,
        typer.Option("--oversample", help="Repeat the sentences of small classes, up to the paper's size."),
    ] = False,
    class_weights: Annotated[
        bool, typer.Option("--class-weights", help="Weight each class by the inverse of its size.")
    ] = False,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the data. Default: 3, or more for a small corpus.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="A fixed number of steps, with --epochs validations in all.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="Sentences a step. Default: 16; up to 64 for a large corpus.")
    ] = None,
    frozen_layers: Annotated[
        int | None, typer.Option(min=0, help="Lowest layers left as they are. Default: 0; 6 of MiniLM's.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The peak rate. Default: chosen for the encoder.")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Then train afresh on every coded row, held-out ones included.")
    ] = False,
    device: Device = "auto",
    export: Annotated[bool, typer.Option(help="End by writing the ONNX model.")] = True,
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Fine-tune an encoder on a corpus. Run it again to resume after an interruption."""
    from truegain.core.corpus import load_label_set
    from truegain.core.project import corpus_path

    settings = Settings(
        encoder=encoder,
        linear=linear,
        recipe=recipe,
        # Settings checks the name.
        method=cast(MethodName | None, method),
        synthetic_weight=synthetic_weight,
        class_weights=class_weights,
        frozen_layers=frozen_layers,
        epochs=epochs,
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        multi_label=multi_label,
        oversample=oversample,
        refit=refit,
        seed=seed,
    )
    check_device(device)
    corpus, label_set = corpus_path(file), load_label_set(labels)
    # Only now, so that a wrong option is named before PyTorch has loaded.
    from truegain.trainer import training

    run = training.train(
        corpus,
        out,
        synthetic=synthetic,
        model_labelled=model_labelled or (),
        settings=settings,
        teacher=teacher,
        export=export,
        device=device,
        label_set=label_set,
    )
    # Under torchrun, the first process speaks for all.
    if os.environ.get("RANK", "0") == "0":
        exported = [run.export.summary] if run.export else []
        show(run.to_dict(), run.scores, *run.facts, *exported, f"The model is in {out}.", as_json=as_json)


@app.command()
def export(
    model: Model,
    out: Annotated[
        Path | None, typer.Option(help="Write a folder that holds only what the runtime needs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Export a model to ONNX, and check it against PyTorch."""
    from truegain.trainer import exporting

    result = exporting.export(model, out=out)
    show(result.to_dict(), result.summary, as_json=as_json)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="An exported model's folder, or a study's folder `folds`.")],
    file: Annotated[Path, typer.Argument(help="The rows to label.")],
    out: Annotated[Path, typer.Option(help="The file to write: JSONL, or by its name .csv or .xlsx.")],
    text_column: Annotated[
        str | None, typer.Option(help="The column to label. Default: found by name.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Cores to use, here or on each worker. Default: all.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Label a file of any size. Run it again to go on after an interruption."""
    from truegain.trainer import predicting

    with naming_options_of("trainer predict", "--text-column"):
        result = predicting.predict(
            model, file, out, text_column=text_column, threads=threads, scheduler=scheduler
        )
    table = Table(
        f"Wrote {result.rows:,} rows to {out}",
        ["Prediction", "Rows", "Share"],
        [[label, count, count / max(1, result.answered)] for label, count in result.counts.items()],
        f"Rows without text: {result.blank:,}. " * bool(result.blank)
        + "These counts include the model's errors. For shares to report, use `evalkit shares`.",
    )
    show(result.to_dict(), table, as_json=as_json)


@app.command()
def distill(
    model: Annotated[list[Path], typer.Argument(help="A folder that `trainer train` wrote, or several.")],
    out: Annotated[Path, typer.Option(help="The folder to write the student to.")],
    data: Annotated[
        Path | None, typer.Option(help="The corpus that MODEL was trained on. Default: the one it records.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="More text of the same kind, which needs no labels. Repeatable."),
    ] = None,
    max_unlabelled: Annotated[
        int, typer.Option(min=0, help="Use a random sample of at most so many unlabelled rows.")
    ] = MAX_UNLABELLED,
    encoder: Annotated[
        str | None,
        typer.Option(help="The student's encoder. Default: multilingual MiniLM, or a small MODEL."),
    ] = None,
    layers: Annotated[
        int | None, typer.Option(min=1, help="Layers to keep. Default: for a fifth of MODEL's work.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Default: two passes over all text, or four over the corpus.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The peak rate. Default: chosen for the encoder.")
    ] = None,
    device: Device = "auto",
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Teach a small, fast model to answer as MODEL does. Run it again to resume after an interruption."""
    from truegain.core.corpus import load_label_set
    from truegain.trainer import distilling

    result = distilling.distill(
        model,
        out,
        data=data,
        label_set=load_label_set(labels),
        unlabelled=unlabelled or (),
        max_unlabelled=max_unlabelled,
        encoder=encoder,
        layers=layers,
        steps=steps,
        learning_rate=learning_rate,
        seed=seed,
        device=device,
    )
    show(result.to_dict(), result.scores, result.summary, result.export.summary, as_json=as_json)
