"""`trainer train` against Hugging Face's Trainer, as whole processes.

    uv run --with accelerate python -m benchmarks.training_speed CORPUS [--encoder NAME] [--epochs N]

Each process starts Python, loads the encoder, trains on the same rows in batches of 16 at the same rate,
validates after each epoch, and saves its model.

  tuned   It groups by length, uses fused AdamW, writes no checkpoint and, where the processor has it,
          computes in bfloat16 with the plain attention that is faster there.
  frozen  The same, with the weights frozen that `trainer train` freezes, and without dropout
  stock   The Trainer as it comes

"To the score" is the time until a process has the least validation log loss that all of them reach.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.processes import measure
from truegain.trainer.settings import Settings

BATCH = 16
PEERS = ["tuned", "frozen", "stock"]


def as_our_default(encoder, settings: Settings) -> None:
    """Freeze what `trainer train` freezes of a BERT, and turn its dropout off."""
    from torch import nn

    frozen = settings.frozen(encoder.config.num_hidden_layers, encoder.config.hidden_size)
    nn.ModuleList([encoder.embeddings, *encoder.encoder.layer[:frozen]]).requires_grad_(False)
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0


def hugging_face(options: argparse.Namespace, note) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    rows = [json.loads(line) for line in options.corpus.read_text(encoding="utf-8").splitlines()]
    labels = json.loads(options.corpus.with_name("labels.json").read_text(encoding="utf-8"))
    tuned, settings = options.arm != "stock", Settings(encoder=options.encoder)
    bf16 = tuned and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    torch.manual_seed(options.seeds[0])
    tokenizer = AutoTokenizer.from_pretrained(options.encoder)
    model = AutoModelForSequenceClassification.from_pretrained(
        options.encoder,
        num_labels=len(labels),
        attn_implementation="eager" if bf16 else None,
        **{"classifier_dropout": 0.0} if options.arm == "frozen" else {},
    )
    if options.arm == "frozen":
        as_our_default(model.base_model, settings)
    train, validation = (
        [
            {**tokenizer(row["text"], truncation=True), "label": labels.index(row["label"])}
            for row in rows
            if row["split"] == split
        ]
        for split in ("train", "validation")
    )
    order = np.argsort([len(row["input_ids"]) for row in validation])
    best = {"train_sampling_strategy": "group_by_length", "optim": "adamw_torch_fused", "bf16": bf16}
    arguments = TrainingArguments(
        options.out,
        num_train_epochs=options.epochs,
        learning_rate=settings.peak_rate(model.config.hidden_size, BATCH),
        warmup_steps=0.1,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        eval_strategy="epoch",
        save_strategy="no",
        seed=options.seeds[0],
        use_cpu=not torch.cuda.is_available(),
        **best if tuned else {},
    )
    trainer = Trainer(
        model,
        arguments,
        train_dataset=train,
        eval_dataset=[validation[index] for index in order],
        processing_class=tokenizer,
        compute_metrics=lambda found: note(found.predictions[order.argsort()]) or {},
    )
    # Grouping by length would shuffle the validation rows too. They are sorted by length instead.
    trainer._get_eval_sampler = torch.utils.data.SequentialSampler
    trainer.train()
    trainer.save_model()


def truegain(options: argparse.Namespace, note) -> None:
    from truegain.trainer.cli import app
    from truegain.trainer.loop.validation import Validator

    def judge(validator, logits, judge=Validator.__call__, **step):
        note(logits)
        return judge(validator, logits, **step)

    words = ["train", options.corpus, "--out", options.out, "--encoder", options.encoder, "--no-export"]
    words += ["--epochs", options.epochs, "--batch-size", BATCH, "--seed", options.seeds[0]]
    with patch.object(Validator, "__call__", judge):
        app(list(map(str, words)), standalone_mode=False)


def run_arm(options: argparse.Namespace) -> None:
    """Train in this process, and print the time and logits of each validation, and the time at the end."""
    rounds, started = [], psutil.Process().create_time()
    clock = time.process_time if options.processor_time else lambda: time.time() - started
    train = truegain if options.arm == "truegain" else hugging_face
    train(options, lambda logits: rounds.append((clock(), logits.tolist())))
    print("\n" + json.dumps([clock(), rounds]))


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


def compare(options: argparse.Namespace, folder: Path) -> None:
    from truegain.core.corpus import Corpus
    from truegain.trainer.data.selection import select
    from truegain.trainer.loop.validation import Validator

    write_sample(options.corpus, rows := folder / "rows.jsonl", options.rows)
    data = select(Corpus.load(rows), None, Settings())
    (folder / "labels.json").write_text(json.dumps(data.labels), encoding="utf-8")
    shared = [rows, "--encoder", options.encoder, "--epochs", options.epochs]
    shared += ["--processor-time"] * options.processor_time
    table = []
    for seed in options.seeds:
        runs = []
        for arm in options.only:
            with tempfile.TemporaryDirectory() as scratch:
                own = ["--arm", arm, "--seeds", seed, "--out", Path(scratch, "model")]
                done = measure([sys.executable, "-m", __spec__.name, *shared, *own])
            seconds, rounds = json.loads(done.stdout.splitlines()[-1])
            losses = {at: Validator(data)(np.array(logits), step=0, loss=0).log_loss for at, logits in rounds}
            runs.append((seconds, done.megabytes / 1000, losses))
            curve = ", ".join(f"{loss:.3f} at {at:.1f} s" for at, loss in losses.items())
            print(f"seed {seed}, {arm}: {seconds:.1f} s; {curve}", flush=True)
        common = max(min(losses.values()) for *_, losses in runs)
        table.append(
            [
                (seconds, min(at for at in losses if losses[at] <= common), memory, min(losses.values()))
                for seconds, memory, losses in runs
            ]
        )
    means = np.mean(table, axis=0)
    print(f"\nIn brackets: the share of that time which {options.only[0]} takes.")
    for arm, (seconds, until, memory, loss) in zip(options.only, means, strict=True):
        times = f"{seconds:7.1f} s ({means[0, 0] / seconds:.2f}), to the score {until:.1f} s"
        print(f"{arm:9}{times} ({means[0, 1] / until:.2f}), {memory:.2f} GB, log loss {loss:.3f}")


def main() -> None:
    names = ["truegain", *PEERS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--only", choices=names, nargs="+", default=names[:3])
    parser.add_argument("--processor-time", action="store_true", help="In place of wall time.")
    parser.add_argument("--arm", choices=names, help=argparse.SUPPRESS)
    parser.add_argument("--out", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.arm:
        run_arm(options)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(options, Path(folder))


if __name__ == "__main__":
    main()
