"""Does the trainer's speed cost quality? Its default against full fine-tuning, on the Widmann corpus.

    uv run python benchmarks/training_quality.py votes.csv --work DIR

Full fine-tuning is a plain loop over Hugging Face's own model, with every weight trained and dropout on.
It runs four epochs of 16 a batch, with the same targets, number format and rule. scikit-learn scores both.
A finished run is kept in DIR and not repeated.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from transformers import get_linear_schedule_with_warmup

from truegain import trainer
from truegain.core.corpus import Corpus
from truegain.core.votes import Sentence, pool
from truegain.trainer.data.batches import shuffled_batches
from truegain.trainer.data.selection import select
from truegain.trainer.model import pretrained
from truegain.trainer.model.hardware import Hardware, has_bf16
from truegain.trainer.model.rule import fit_rule

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SPLITS = ("validation", "test")

HeldOut = dict[str, list[Sentence]]
Answers = dict[str, list[Any]]


def default(corpus: Corpus, held_out: HeldOut, settings: trainer.Settings, work: Path) -> Answers:
    model = work / f"model-{settings.seed}"
    trainer.train(corpus, model, settings=settings, export=False)
    return {
        split: [row.prediction for row in trainer.predict_with_weights(model, [s.row for s in sentences])]
        for split, sentences in held_out.items()
    }


def full(corpus: Corpus, held_out: HeldOut, settings: trainer.Settings, work: Path) -> Answers:
    settings = replace(settings, epochs=4, batch_size=16)
    data = select(corpus, None, settings)
    cpu = torch.device("cpu")
    tokenizer = pretrained.load_tokenizer(settings.encoder)
    model = pretrained.load_encoder(
        settings.encoder, data.labels, multi_label=False, seed=settings.seed, on=Hardware(cpu)
    )
    texts = {"train": data.texts} | {split: [s.row.text for s in held_out[split]] for split in SPLITS}
    ids = {split: tokenizer(some, truncation=True)["input_ids"] for split, some in texts.items()}
    # A word that is not in the corpus gets no gradient. Leaving those out changes nothing but the time.
    used = np.unique([0, *(token for rows in ids.values() for row in rows for token in row)])
    table = model.get_input_embeddings().weight.detach()
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table[used], freeze=False))

    def forward(split: str, batch: np.ndarray) -> torch.Tensor:
        inputs = tokenizer.pad({"input_ids": [ids[split][index] for index in batch]}, return_tensors="pt")
        inputs["input_ids"] = torch.searchsorted(torch.from_numpy(used), inputs["input_ids"])
        with torch.autocast("cpu", enabled=has_bf16(cpu)):
            return model(**inputs).logits.float()

    @torch.no_grad()
    def logits(split: str) -> np.ndarray:
        model.eval()
        order = np.argsort([len(row) for row in ids[split]])
        parts = [forward(split, batch) for batch in np.array_split(order, len(order) // 48)]
        return torch.cat(parts).numpy()[order.argsort()]

    plan = settings.plan(len(data.texts), width=model.config.hidden_size)
    ends, rate = plan.round_ends, settings.peak_rate(model.config.hidden_size, plan.batch_size)
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, ends[-1] // 10, ends[-1])
    lengths = np.array([len(row) for row in ids["train"]])
    batches = shuffled_batches(lengths, plan.batch_size, seed=settings.seed)
    torch.manual_seed(settings.seed)
    best, answers = 0.0, {}
    for step, batch in zip(range(1, ends[-1] + 1), batches, strict=False):
        model.train()
        targets = torch.from_numpy(data.targets[batch].toarray())
        torch.nn.functional.cross_entropy(forward("train", batch), targets).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step in ends:
            validation = logits("validation")
            rule = fit_rule(validation, data.gold, data.prior)
            chosen = [data.labels[index] for index in rule.scores(validation).argmax(axis=1)]
            if (merit := sum(score(held_out["validation"], chosen))) > best:
                test = [data.labels[index] for index in rule.scores(logits("test")).argmax(axis=1)]
                best, answers = merit, {"validation": chosen, "test": test}
    return answers


def score(sentences: list[Sentence], answers: list[str]) -> tuple[float, float]:
    """Macro-F1 by plurality label, and with every vote as one row."""
    pairs = list(zip(sentences, answers, strict=True))
    clear = [(sentence.label, answer) for sentence, answer in pairs if sentence.label]
    votes = [(label, answer, count) for sentence, answer in pairs for label, count in sentence.votes.items()]
    voted, answered, counts = zip(*votes, strict=True)
    return (
        f1_score(*zip(*clear, strict=True), average="macro"),
        f1_score(voted, answered, average="macro", sample_weight=counts),
    )


def main() -> None:
    arms = {"default": default, "full": full}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--arms", choices=arms, nargs="+", default=list(arms))
    parser.add_argument("--report", choices=SPLITS, nargs="+", default=SPLITS)
    options = parser.parse_args()
    corpus = Corpus.load(options.corpus).split()
    held_out = {split: pool(row for row in corpus.rows if row.split == split) for split in SPLITS}
    options.work.mkdir(parents=True, exist_ok=True)

    print("arm, seed:", ", ".join(f"{split} plurality, {split} votes" for split in options.report))
    for arm in options.arms:
        scores = []
        for seed in options.seeds:
            path = options.work / f"{arm}-{seed}.json"
            if not path.exists():
                settings = trainer.Settings(encoder=options.encoder, seed=seed)
                started = time.monotonic()
                answers = arms[arm](corpus, held_out, settings, options.work)
                path.write_text(json.dumps({**answers, "seconds": time.monotonic() - started}))
            answers = json.loads(path.read_text())
            scores.append([f1 for split in options.report for f1 in score(held_out[split], answers[split])])
            print(f"{arm}, {seed}:", np.round(scores[-1], 3), flush=True)
        print(f"{arm}, mean:", np.mean(scores, axis=0).round(3))


if __name__ == "__main__":
    main()
