"""One epoch, as whole processes: `trainer train` against Hugging Face's Trainer, tuned and stock.

    uv run --with accelerate python -m benchmarks.training_speed CORPUS [--rows 640] [--encoder NAME]

Each process starts Python, loads the encoder, trains on the same rows in batches of 16, validates once and
saves its model. The tuned Trainer groups by length, uses fused AdamW, writes no checkpoint and, where the
processor has it, computes in bfloat16 with the plain attention that is faster there.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import measure

BATCH = 16


def hugging_face(rows_file: Path, out: Path, encoder: str, *, tuned: bool) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    rows = [json.loads(line) for line in rows_file.read_text(encoding="utf-8").splitlines()]
    labels = sorted({row["label"] for row in rows})
    bf16 = tuned and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=len(labels), attn_implementation="eager" if bf16 else None
    )
    train, validation = (
        [
            {**tokenizer(row["text"], truncation=True), "label": labels.index(row["label"])}
            for row in rows
            if row["split"] == split
        ]
        for split in ("train", "validation")
    )
    best = {"train_sampling_strategy": "group_by_length", "optim": "adamw_torch_fused", "bf16": bf16}
    arguments = TrainingArguments(
        out,
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        eval_strategy="epoch",
        save_strategy="no",
        use_cpu=not torch.cuda.is_available(),
        **best if tuned else {},
    )
    trainer = Trainer(
        model, arguments, train_dataset=train, eval_dataset=validation, processing_class=tokenizer
    )
    trainer.train()
    trainer.save_model()


def write_sample(corpus: Path, path: Path, rows: int) -> None:
    """Sentences that have a plurality label, with validation rows in the usual proportion."""
    from truegain.core.contract import Row
    from truegain.core.corpus import Corpus
    from truegain.core.splits import seeded_rank
    from truegain.core.storage.jsonl import write_rows
    from truegain.core.votes import pool

    sentences = sorted(pool(Corpus.load(corpus).split().rows), key=lambda s: seeded_rank(s.key, 0))
    clear = [Row(text=s.row.text, label=s.label, split=s.row.split) for s in sentences if s.label]
    sizes = {"train": rows, "validation": rows * 15 // 70}
    write_rows(
        path, [row for split, n in sizes.items() for row in [r for r in clear if r.split == split][:n]]
    )


def main() -> None:
    names = ["truegain", "tuned", "stock"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--only", choices=names, nargs="+", default=names)
    parser.add_argument("--peer", choices=names[1:], help=argparse.SUPPRESS)
    parser.add_argument("--out", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        hugging_face(options.corpus, options.out, options.encoder, tuned=options.peer == "tuned")
        return

    seconds = {}
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            rows = Path(folder, "rows.jsonl")
            write_sample(options.corpus, rows, options.rows)
            ours = [Path(sys.executable).with_name("trainer"), "train", "--epochs", 1, "--no-export"]
            command = ours if name == "truegain" else [sys.executable, "-m", __spec__.name, "--peer", name]
            shared = [rows, "--encoder", options.encoder, "--out", Path(folder, "model")]
            done = measure([*command, *shared])
        seconds[name], memory = done.seconds, done.megabytes / 1000
        share = seconds[options.only[0]] / seconds[name]
        print(
            f"{name:9}{seconds[name]:7.1f} s{memory:6.2f} GB   {options.only[0]} takes {share:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
