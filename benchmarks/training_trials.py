"""Ways of fine-tuning that the trainer does not use, each beside its default, on validation rows alone.

    uv run python -m benchmarks.training_trials DATA ANSWERS --work DIR [--trials NAME ...] [--encoder NAME]

The corpus is Widmann's small.csv. ANSWERS holds widmann_pool.jsonl, as for `benchmarks.model_labels`.
Each trial is scored at its best round, and with the mean of its weights over the second half of the steps.

  default       `trainer train`
  whole         No layer is frozen
  head-first    Mean-pooled features, whose last layer is fitted before the encoder is trained
  masked-words  One pass of masked-word training on the pool comes first. The encoder needs such a head.
  pool-mixed    The pool's model-labelled rows are mixed in, for as many steps
  pool-staged   They are left out of the second half
"""

import argparse
import json
import random
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch
import transformers

from benchmarks.training_quality import MINILM
from truegain.core.corpus import Corpus
from truegain.trainer.data.answer_files import with_answer_files
from truegain.trainer.data.selection import select
from truegain.trainer.loop.fitting import FineTuning
from truegain.trainer.loop.optimiser import schedule
from truegain.trainer.loop.steps import Progress
from truegain.trainer.loop.validation import Round, Validator
from truegain.trainer.model import pretrained
from truegain.trainer.model.hardware import training_hardware
from truegain.trainer.model.network import Network, _through
from truegain.trainer.settings import Settings

TRIALS = ["default", "whole", "head-first", "masked-words", "pool-mixed", "pool-staged"]
BATCH = 16
HEAD_PENALTY = 0.01


def mean_pooled(network: Network, tokens, batch) -> torch.Tensor:
    network._layers[-1]._top = False
    hidden, mask = network._through_frozen(tokens, batch)
    hidden = _through(network._layers[network._frozen :], hidden, mask)
    return (hidden * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def fit_last_layer(tuning: FineTuning) -> None:
    last, examples = tuning.network.last, tuning.examples
    # Mean pooling leaves BERT's pooler without a gradient.
    tuning.network.model.base_model.pooler.requires_grad_(False)
    batches = np.array_split(np.arange(len(examples.tokens)), len(examples.tokens) // BATCH)
    with torch.no_grad():
        features = torch.cat([tuning.network.features(examples.tokens, batch) for batch in batches])
    targets = torch.from_numpy(examples.targets.toarray())
    optimiser = torch.optim.LBFGS(last.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = torch.nn.functional.cross_entropy(last(features), targets)
        (value := value + HEAD_PENALTY * last.weight.square().sum()).backward()
        return value

    optimiser.step(loss)


def adapt(encoder: str, texts: list[str], folder: str, seed: int, *, bf16: bool) -> None:
    """Save the encoder after one pass of guessing masked words in the texts."""
    transformers.set_seed(seed)
    tokenizer, config = pretrained.load_tokenizer(encoder), pretrained.load_config(encoder)
    model = transformers.BertForMaskedLM.from_pretrained(encoder, config=config, attn_implementation="eager")
    model.bert.embeddings.requires_grad_(False)
    ids = sorted(tokenizer(texts, truncation=True, max_length=128)["input_ids"], key=len)
    batches = [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]
    random.shuffle(batches)
    mask, optimiser = (
        transformers.DataCollatorForLanguageModeling(tokenizer),
        torch.optim.AdamW(model.parameters(), fused=True),
    )
    for step, batch in enumerate(batches):
        inputs = mask([{"input_ids": row} for row in batch])
        labels = inputs.pop("labels")
        with torch.autocast("cpu", enabled=bf16):
            logits = model.cls(model.bert(**inputs).last_hidden_state[labels >= 0])
        torch.nn.functional.cross_entropy(logits.float(), labels[labels >= 0]).backward()
        optimiser.param_groups[0]["lr"] = 3e-5 * schedule(step, len(batches))
        optimiser.step()
        optimiser.zero_grad()
    # A classifier reads the pooler, which masked-word training has no use for.
    model.bert.pooler = pretrained.load_model(encoder, config=config).bert.pooler
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def fine_tune(tuning: FineTuning) -> dict[str, Round]:
    """The best round, and the mean of the later weights. All steps are taken."""
    plan, validator, rounds = tuning.plan, Validator(tuning.data), []
    loop = tuning.loop(Progress(tuning.settings.peak_rate(tuning.network.last.in_features, plan.batch_size)))
    weights, late = loop._optimiser.weights, range(plan.steps // 2, plan.steps, 10)
    total = torch.zeros_like(weights)

    def validate() -> Round:
        return validator(tuning.network.text_logits(tuning._validation), step=loop.progress.step, loss=0)

    tuning.network.cache_frozen_layers(tuning.examples.tokens)
    for step, batch in zip(range(plan.steps), loop.batches(), strict=False):
        loop.step(batch, loop.progress.rate * schedule(step, plan.steps))
        if step in late:
            total += weights
        if step + 1 in plan.round_ends[1:]:
            rounds.append(validate())
    weights.copy_(total / len(late))
    return {"best round": min(rounds, key=lambda done: done.log_loss), "averaged": validate()}


def run(trial: str, seed: int, options: argparse.Namespace) -> dict[str, Round]:
    corpus = Corpus.load(options.data / "widmann" / "small.csv").split()
    settings = Settings(encoder=options.encoder, seed=seed, frozen_layers=0 if trial == "whole" else None)
    data = select(corpus, None, settings)
    with training_hardware() as hardware, TemporaryDirectory() as folder:
        if trial.startswith("pool"):
            settings = replace(settings, steps=settings.plan(len(data.texts), width=768).steps)
            data = with_answer_files(data, [options.answers / "widmann_pool.jsonl"], corpus)
        if trial == "pool-staged":
            data = replace(data, synthetic=data.model_labelled)
        if trial == "masked-words":
            pool = [row.text for row in Corpus.load(options.data / "widmann" / "small_pool.csv").rows]
            adapt(options.encoder, pool, folder, seed, bf16=hardware.bf16)
            settings = replace(settings, encoder=folder)
        tuning = FineTuning(data, settings, hardware)
        if trial != "head-first":
            return fine_tune(tuning)
        with patch.object(Network, "features", mean_pooled):
            fit_last_layer(tuning)
            return fine_tune(tuning)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--trials", choices=TRIALS, nargs="+", default=sorted({*TRIALS} - {"masked-words"}))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print("Means of validation log loss, macro-F1 by plurality and by votes, and processor seconds")
    for trial in options.trials:
        paths = {n: options.work / f"{Path(options.encoder).name}-{trial}-{n}.json" for n in options.seeds}
        for seed, path in paths.items():
            if not path.exists():
                started, found = time.process_time(), run(trial, seed, options)
                seconds = time.process_time() - started
                scores = {key: [r.log_loss, r.macro_f1, r.vote_macro_f1, seconds] for key, r in found.items()}
                path.write_text(json.dumps(scores))
        runs = [json.loads(path.read_text()) for path in paths.values()]
        for key in runs[0]:
            print(f"{trial}, {key}:", np.mean([each[key] for each in runs], axis=0).round(3), flush=True)


if __name__ == "__main__":
    main()
