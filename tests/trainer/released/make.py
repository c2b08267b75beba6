"""Writes ../folders.zip. Run it in an empty folder, with the packages of commit 87e7b27 on the path.

The encoder has random weights and the text is made up. Training is in float32, which every processor has.
"""

import shutil
from contextlib import suppress
from itertools import product
from pathlib import Path

from tests.encoders import write_counted_encoder
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.storage.jsonl import write_rows
from truegain.trainer import checkpoint, hardware

WORDS = {"zorn": "Skandal", "angst": "Angst", "mut": "Hoffnung"}
PEOPLE = ("Wir", "Kinder", "Menschen", "Familien", "Sie")
TIMES = ("heute", "jetzt", "wieder", "immer", "noch", "endlich")
SETTINGS = trainer.Settings(encoder="encoder", steps=60, epochs=3, learning_rate=4e-3)

hardware.has_bf16 = lambda device: False
words = ["haben", *WORDS.values(), *PEOPLE, *TIMES]
write_counted_encoder(Path("encoder"), ["▁", ".", *(f"▁{word}" for word in words)], width=16, layers=2)
rows = [
    Row(text=f"{who} haben {when} {word}.", label=label, split="train" if number % 5 else "validation")
    for label, word in WORDS.items()
    for number, (who, when) in enumerate(product(PEOPLE, TIMES))
]
write_rows(Path("corpus.jsonl"), rows)
trainer.train(Corpus.of(rows), "model", settings=SETTINGS)
trainer.export("model", out="copy")
trainer.predict("copy", "corpus.jsonl", "exported.jsonl")
write_rows(Path("weights.jsonl"), trainer.predict_with_weights(Path("model"), rows))

write = checkpoint.Checkpoint.write


def write_and_stop(self, tensors, progress):
    if progress["step"] == 25:
        write(self, tensors, progress)
        raise KeyboardInterrupt


checkpoint.BYTES_A_SECOND, checkpoint.Checkpoint.write = float("inf"), write_and_stop
with suppress(KeyboardInterrupt):
    trainer.train(Corpus.of(rows), "resumed", settings=SETTINGS)
shutil.make_archive("../folders", "zip")
