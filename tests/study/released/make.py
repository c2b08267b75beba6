"""Writes `study.tar.xz`: a study of made-up text with bought rows, as version 0.1 leaves it.

Run it in a checkout of commit 87e7b27, with that commit's packages: `python make.py study.tar.xz`.
"""

import os
import random
import sys
import tarfile
import tempfile
from pathlib import Path

CUES = {
    "anger": "Skandal Frechheit Zumutung",
    "no emotion": "Sitzung Haushalt Bericht",
    "hope": "Hoffnung Zukunft Chance",
    "fear": "Angst Gefahr Sorge",
}
SIZES = {"anger": 70, "no emotion": 90, "hope": 50, "fear": 30}
HEADS = ["Haus", "Wald", "Schul", "Stadt", "Land", "Wasser", "Feld", "Berg", "Markt", "Hafen"]
WORDS = [
    head + tail for head in HEADS for tail in ("weg", "platz", "rat", "plan", "fest", "amt", "buch", "zeit")
]


def sentence(label, rng):
    return f"Die {' und die '.join(rng.sample(CUES[label].split(), 2))} ist {' '.join(rng.sample(WORDS, 6))}."


def write_encoder(home):
    """In a Hugging Face cache, so that the study knows it by a name and not by a path."""
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaModel, XLMRobertaTokenizer

    words = ["Die", "und", "die", "ist", *" ".join(CUES.values()).split(), *WORDS]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", ".", *(f"▁{word}" for word in words)]
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = XLMRobertaConfig(
        vocab_size=len(pieces), max_position_embeddings=34, initializer_range=0.1, **sizes
    )
    snapshot = home / "snapshots" / ("0" * 40)
    torch.manual_seed(0)
    XLMRobertaModel(config).save_pretrained(snapshot)
    XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces], model_max_length=32).save_pretrained(
        snapshot
    )
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(snapshot.name)


def main(archive):
    os.environ |= {"HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "1"}
    from tests.synthgen.loopback import Loopback, Response, listing
    from truegain import study, synthgen
    from truegain.core.corpus import Corpus

    rng = random.Random(0)
    lines = [f"{sentence(label, rng)},{label}\n" for label, size in SIZES.items() for _ in range(size)]
    Path("corpus.csv").write_text("text,label\n" + "".join(lines), encoding="utf-8")
    write_encoder(Path("hub/models--toy--encoder"))

    def answer(server, request):
        return Response(listing([sentence("fear", rng) for _ in range(request.count)]))

    with Loopback(answer) as server:
        generator = synthgen.Settings(method="few-shot", models=("gpt-4o",), base_url=server.url)
        settings = study.Settings(encoder="toy/encoder", steps=80, generator=generator)
        study.run_study(Corpus.load("corpus.csv"), "study", settings=settings)
    for path in Path("study").rglob("*"):
        if path.suffix in (".json", ".md"):
            path.write_bytes(path.read_bytes().replace(bytes(Path.cwd()), b"/home/user"))
    # The report is written anew by every run, and is large.
    Path("study/report.html").write_text("The report of version 0.1")
    with tarfile.open(archive, "w:xz") as packed:
        for name in ("corpus.csv", "hub", "study"):
            packed.add(name, filter=lambda entry: entry.replace(uname="", gname="", mtime=0, deep=False))


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(out)
