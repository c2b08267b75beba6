"""The `trainer` command."""

import os
from pathlib import Path
from typing import Annotated, cast

import typer

from truegain.core.command import App, AsJson, Labels, Seed, show
from truegain.core.memory import no_collection, set_aside
from truegain.trainer.deploy import cli as deploy
from truegain.trainer.methods import DEFAULT_METHOD, METHODS, MethodName
from truegain.trainer.settings import DEFAULT_ENCODER, Recipe, Settings

app = App("Train a text classifier, export it to ONNX, and predict with it.")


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
    encoder: Annotated[str, typer.Option(help="A Hugging Face model's name or folder.")] = DEFAULT_ENCODER,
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
        seed=seed,
    )
    corpus, label_set = corpus_path(file), load_label_set(labels)
    with no_collection():
        from truegain.trainer import training
    with set_aside():
        run = training.train(
            corpus,
            out,
            synthetic=synthetic,
            settings=settings,
            teacher=teacher,
            export=export,
            label_set=label_set,
        )
    # Under torchrun, the first process speaks for all.
    if os.environ.get("RANK", "0") == "0":
        exported = [run.export.summary] if run.export else []
        show(run.to_dict(), run.scores, *run.facts, *exported, f"The model is in {out}.", as_json=as_json)


for command in (deploy.export, deploy.predict, deploy.distill):
    app.command()(command)
