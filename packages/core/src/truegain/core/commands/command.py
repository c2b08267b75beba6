"""What all commands share: options, error handling and printing. Light to import, for `--help`."""

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from truegain.core.errors import TruegainError
from truegain.core.report.blocks import Table
from truegain.core.runtime.console import notice

_INTERRUPTED = 130

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of everything that is random.")]
Labels = Annotated[
    Path | None,
    typer.Option("--labels", help="A label set (TOML). Default: truegain.toml's, else the corpus's labels."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address, as in tcp://HOST:8786."),
]


class App(typer.Typer):
    """A command line on which a user's mistake gives one message and exit code 1."""

    def __init__(self, description: str) -> None:
        super().__init__(
            help=description,
            no_args_is_help=True,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
            # With a callback, a tool that has one command still takes its name.
            callback=lambda: None,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # A label need not exist in the output's encoding, which on Windows is a pipe's code page.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # NumPy's threads spin while they wait, which stalls them when another program takes a core.
        # It reads this when it is loaded. Where threads pay, the tools start their own.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as ending:
            if ending.code == _INTERRUPTED:
                notice("Stopped. What was finished is kept; run the same command to go on.")
            raise
        except TruegainError as error:
            notice(f"Error: {error}")
        except OSError as error:
            notice(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)


def show(data: object, *blocks: Table | str, as_json: bool) -> None:
    """Print a command's result: `data` as JSON, or else the tables and lines of text."""
    if as_json:
        print(json.dumps(data, indent=2, allow_nan=False))
        return
    from truegain.core.report.terminal import print_blocks

    print_blocks(blocks)
