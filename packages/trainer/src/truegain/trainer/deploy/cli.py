"""The commands `trainer export`, `trainer predict` and `trainer distill`."""

from pathlib import Path
from typing import Annotated

import typer

from truegain.core.command import AsJson, Labels, Scheduler, Seed, show
from truegain.core.file_options import naming_options_of
from truegain.core.report.blocks import Table
from truegain.trainer.deploy import MAX_UNLABELLED

Model = Annotated[Path, typer.Argument(help="A folder that `trainer train` wrote.")]


def export(
    model: Model,
    out: Annotated[
        Path | None, typer.Option(help="Write a folder that holds only what the runtime needs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Export a model to ONNX, and check it against PyTorch."""
    from truegain.trainer.deploy import exporting

    result = exporting.export(model, out=out)
    show(result.to_dict(), result.summary, as_json=as_json)


def predict(
    model: Annotated[Path, typer.Argument(help="An exported model's folder.")],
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
    from truegain.trainer.deploy import predicting

    with naming_options_of("trainer predict", "--text-column"):
        result = predicting.predict(
            model, file, out, text_column=text_column, threads=threads, scheduler=scheduler
        )
    table = Table(
        f"Wrote {result.rows:,} rows to {out}",
        ["Prediction", "Rows", "Share"],
        [[label, count, count / max(1, result.answered)] for label, count in result.counts.items()],
        f"Rows without text: {result.blank:,}." * bool(result.blank),
    )
    show(result.to_dict(), table, as_json=as_json)


def distill(
    model: Model,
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
    labels: Labels = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Teach a small, fast model to answer as MODEL does. Run it again to resume after an interruption."""
    from truegain.core.corpus import load_label_set
    from truegain.trainer.deploy import distilling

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
    )
    show(result.to_dict(), result.scores, result.summary, result.export.summary, as_json=as_json)
