"""The paper's measures as a plain spaCy and apted script: the peer in lingmetrics_speed.py.

python benchmarks/lingmetrics_plain.py MODEL ORIGINAL.jsonl SYNTHETIC.jsonl PAIRS
"""

import json
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from apted import APTED
from apted.helpers import Tree
from scipy.spatial.distance import jensenshannon

Parsed = list[tuple[str, Any]]


def parse(nlp: Any, path: str) -> Parsed:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    return list(zip((row["label"] for row in rows), nlp.pipe(row["text"] for row in rows), strict=True))


def lemmas(rows: Parsed) -> list[str]:
    return [token.lemma_.lower() for _, doc in rows for token in doc if not token.is_punct | token.is_space]


def ngrams(rows: Parsed, n: int) -> Counter[tuple[str, ...]]:
    tagged = ([token.pos_ for token in doc] for _, doc in rows)
    return Counter(tuple(tags[i : i + n]) for tags in tagged for i in range(len(tags) - n + 1))


def tree(doc: Any) -> Tree:
    def below(token: Any) -> Tree:
        return Tree(token.dep_, *map(below, token.children))

    roots = [below(token) for token in doc if token.head == token]
    return roots[0] if len(roots) == 1 else Tree("", *roots)


def measure(original: Parsed, synthetic: Parsed, pairs: int) -> dict[str, Any]:
    words = {"original": lemmas(original), "synthetic": lemmas(synthetic)}
    by_label = defaultdict(list)
    for label, doc in original:
        by_label[label].append((label, doc))
    jaccard, jsd = {}, {}
    for label, rows in by_label.items():
        a, b = set(lemmas(rows)), set(lemmas([row for row in synthetic if row[0] == label]))
        jaccard[label] = len(a & b) / len(a | b)
    for name, n in (("bigram", 2), ("trigram", 3)):
        p, q = ngrams(original, n), ngrams(synthetic, n)
        jsd[name] = jensenshannon([p[key] for key in p + q], [q[key] for key in p + q], base=2) ** 2
    random.seed(0)
    distances = [
        APTED(tree(doc), tree(random.choice(by_label[label])[1])).compute_edit_distance()
        for label, doc in random.choices(synthetic, k=pairs)
    ]
    return {
        "ttr": {side: len(set(tokens)) / len(tokens) for side, tokens in words.items()},
        "jaccard": jaccard,
        "pos_jsd": jsd,
        "ted": {"mean": sum(distances) / pairs},
    }


if __name__ == "__main__":
    # The peer does not pay for importing a torch that it never uses.
    sys.modules["torch"] = None  # type: ignore[assignment]
    import spacy

    model, original, synthetic, pairs = sys.argv[1:]
    nlp = spacy.load(model)
    print(json.dumps(measure(parse(nlp, original), parse(nlp, synthetic), int(pairs))))
