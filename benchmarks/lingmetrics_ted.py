"""The tree edit distance: its answers to APTED's test cases, and its speed on one core beside x-ted's.

python benchmarks/lingmetrics_ted.py cases correctness_test_cases.json
uv run --with x-ted python benchmarks/lingmetrics_ted.py speed SENTENCES.csv.gz
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import apted.helpers
import numpy as np
import polars as pl

from truegain.lingmetrics import ensure_model, tree_edit_distance
from truegain.lingmetrics.measures.tree_distance import Forest, Tree
from truegain.lingmetrics.parsing.parses import Parses, parse

SENTENCES, PAIRS, ROUNDS = 4_000, 20_000, 5


def cases(path: Path) -> None:
    def converted(tree: apted.helpers.Tree) -> Tree:
        return tree.name, [converted(child) for child in tree.children]

    listed = json.loads(path.read_bytes())
    wrong = [
        case["testID"]
        for case in listed
        if tree_edit_distance(*(converted(apted.helpers.Tree.from_text(case[t])) for t in ("t1", "t2")))
        != case["d"]
    ]
    print(f"{len(listed) - len(wrong)} of {len(listed)} answers are right.")
    sys.exit(f"Wrong: {wrong}" if wrong else 0)


def preorder(parses: Parses, text: int) -> tuple[list[int], list[str]]:
    """A tree as x-ted takes it: each node's parent and label."""
    span = slice(*parses.dep.offsets[text : text + 2])
    heads, labels = parses.heads[span].tolist(), [parses.dep.name(v) for v in parses.dep.values[span]]
    roots = [token for token, head in enumerate(heads) if token == head]
    parents, names = ([], []) if len(roots) == 1 else ([-1], ["(root)"])

    def visit(token: int, parent: int) -> None:
        own = len(parents)
        parents.append(parent)
        names.append(labels[token])
        for child, head in enumerate(heads):
            if head == token != child:
                visit(child, own)

    for root in roots:
        visit(root, -1 if len(roots) == 1 else 0)
    return parents, names


def speed(path: Path) -> None:
    import xted

    texts = pl.read_csv(path)["text"].sample(SENTENCES, seed=0).to_list()
    parses = parse([" ".join(text.split()) for text in texts], ensure_model("de"), cache=True)
    first, second = np.random.default_rng(0).integers(SENTENCES, size=(2, PAIRS))
    trees = [preorder(parses, text) for text in range(SENTENCES)]
    pairs = [(*trees[a], *trees[b]) for a, b in zip(first, second, strict=True)]
    kernel = xted.XTED_CPU.compute_tree_edit_distance_uniform
    # x-ted gets its trees ready-made; ours are built inside the measurement.
    contenders: dict[str, Callable[[], list[int]]] = {
        "lingmetrics": lambda: (
            Forest(parses.dep.values, parses.heads, parses.dep.offsets).distances(first, second).tolist()
        ),
        "x-ted": lambda: xted.x_ted_batch_compute(pairs),
        "x-ted's kernel, without its checks": lambda: [kernel(b, a, d, c, 1) for a, b, c, d in pairs],
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    answers = {}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            start = time.perf_counter()
            answers[name] = contender()
            seconds[name].append(time.perf_counter() - start)
    print(f"{PAIRS:,} pairs of trees with {np.mean([len(p) for p, _ in trees]):.1f} nodes on average")
    for name, taken in seconds.items():
        equal = int(np.equal(answers[name], answers["lingmetrics"]).sum())
        ratio = np.median(taken) / np.median(seconds["lingmetrics"])
        print(f"{name}: {PAIRS / np.median(taken):,.0f} pairs/s, {ratio:.1f} times our time, {equal:,} equal")


if __name__ == "__main__":
    parts = {"cases": cases, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.path)
