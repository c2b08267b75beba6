"""`python -m truegain.trainer`, which is how `torchrun` starts the command."""

from truegain.trainer.cli import app

app(prog_name="trainer")
