"""The commands `trainer export`, `trainer predict` and `trainer distill`."""

from pathlib import Path
from typing import Annotated

import typer

from truegain.core.command import AsJson, Seed, show
from truegain.core.report.blocks import Table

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
    out: Annotated[Path, typer.Option(help="The JSONL file to write.")],
    threads: Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Label a file of any size. Run it again to go on after an interruption."""
    from truegain.trainer.deploy import predicting

    result = predicting.predict(model, file, out, threads=threads)
    table = Table(
        f"Wrote {result.rows:,} rows to {out}",
        ["Prediction", "Rows", "Share"],
        [[label, count, count / max(1, result.rows)] for label, count in result.counts.items()],
        f"{result.blank:,} rows have no text, and got the model's answer to an empty one."
        * bool(result.blank),
    )
    show(result.to_dict(), table, as_json=as_json)


def distill(
    model: Model,
    out: Annotated[Path, typer.Option(help="The folder to write the student to.")],
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Teach a small, fast model to answer as MODEL does."""
    raise NotImplementedError
