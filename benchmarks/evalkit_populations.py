"""Real texts with their true labels and a cheap model's answers, for the benchmarks of shares."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from truegain.core.scores import Floats

EMOTIONS = ["anger", "fear", "disgust", "sadness", "joy", "enthusiasm", "pride", "hope", "no emotion"]


@dataclass(frozen=True)
class Population:
    texts: list[str]
    fields: list[dict[str, str]]
    classes: list[str]
    truth: Floats
    """Rows by classes, 0 or 1."""
    probabilities: Floats
    multi_label: bool = False


def populations(data: Path) -> dict[str, Population]:
    """No model has learned a row of its population. Sentences whose votes are tied are left out."""
    votes: dict[str, Floats] = {}
    fields = {}
    for row in _table(data / "widmann/votes.csv"):
        text = " ".join(row["Text"].split())
        cast = [float(row[f"h_{name}"]) for name in [*EMOTIONS[:-1], "none"]]
        votes[text] = votes.get(text, 0) + np.array(cast)
        fields[text] = {"type": row["type"], "length": _length(text)}
    texts = [text for text, cast in votes.items() if _decided(cast)]
    truth, kinds = _plurality([votes[text] for text in texts]), [fields[text] for text in texts]
    recorded = _recorded(data / "widmann")
    answered = [i for i, text in enumerate(texts) if text in recorded]
    said = np.array([recorded[texts[i]] for i in answered])

    spoken = _recorded(data / "bundestag")
    pool = {row["text"]: row for row in _table(data / "bundestag/pool.csv") if row["party"]}
    speeches = [row for text, row in pool.items() if text in spoken and _decided(spoken[text])]
    sentences = [row["text"] for row in speeches]

    names = (data / "goemotions/labels.txt").read_text().split()
    (taught, labels), (comments, present) = (_goemotions(data, part, len(names)) for part in ("train", "dev"))
    tweets = {row["text"]: row["target"] for part in ("train", "test") for row in _tweets(data, part)}
    posts, moods = list(tweets), sorted(set(tweets.values()))
    felt = np.eye(len(moods))[[moods.index(mood) for mood in tweets.values()]]
    brighter = _table(data / "brighter/deu_train.csv") + _table(data / "brighter/deu_dev.csv")
    entries, six = [row["text"] for row in brighter], list(brighter[0])[2:]
    marked = np.array([[float(row[name]) for name in six] for row in brighter])
    found = {
        "Widmann, TF-IDF": Population(
            texts[1::2], kinds[1::2], EMOTIONS, truth[1::2], _predict(texts[::2], truth[::2], texts[1::2])
        ),
        "Widmann, LLM": Population(
            [texts[i] for i in answered],
            [kinds[i] for i in answered],
            EMOTIONS,
            truth[answered],
            said / said.sum(axis=1, keepdims=True),
        ),
        "GoEmotions, TF-IDF": Population(
            comments,
            [{}] * len(comments),
            names,
            present,
            _predict(taught[:15_000], labels[:15_000], comments),
            True,
        ),
        "Bundestag, TF-IDF": Population(
            sentences,
            [{key: row[key] for key in ("party", "sitting")} | {"period": _period(row)} for row in speeches],
            EMOTIONS,
            _plurality([spoken[text] for text in sentences]),
            _predict(texts, truth, sentences),
        ),
        "Tweets, TF-IDF": Population(
            posts[1::2],
            [{"length": _length(text)} for text in posts[1::2]],
            moods,
            felt[1::2],
            _predict(posts[::2], felt[::2], posts[1::2]),
        ),
        "BRIGHTER, TF-IDF": Population(
            entries[1::2],
            [{"length": _length(text)} for text in entries[1::2]],
            six,
            marked[1::2],
            _predict(entries[::2], marked[::2], entries[1::2]),
            True,
        ),
    }
    weak = found["Widmann, TF-IDF"]
    hard = _plurality(list(weak.probabilities))
    return found | {"Widmann, TF-IDF's labels": replace(weak, probabilities=hard)}


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _recorded(folder: Path) -> dict[str, Floats]:
    lines = map(json.loads, (folder / "model_answers.jsonl").read_text(encoding="utf-8").splitlines())
    return {line["text"]: np.array([line["answer"].get(name, 0.0) for name in EMOTIONS]) for line in lines}


def _goemotions(data: Path, part: str, classes: int) -> tuple[list[str], Floats]:
    lines = (data / f"goemotions/{part}.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    rows = {text: labels for text, labels, _ in (line.split("\t") for line in lines)}
    present = [[str(k) in labels.split(",") for k in range(classes)] for labels in rows.values()]
    return list(rows), np.array(present, dtype=float)


def _tweets(data: Path, part: str) -> list[dict[str, str]]:
    return list(json.loads((data / f"parrot/{part}.json").read_text(encoding="utf-8")))


def _length(text: str) -> str:
    """In steps of three words, so that the groups range from large to tiny."""
    return str(len(text.split()) // 3)


def _period(row: dict[str, str]) -> str:
    """Forty sittings, which is about half a year."""
    return str(int(row["sitting"]) // 40)


def _decided(votes: Floats) -> bool:
    return bool((votes == votes.max()).sum() == 1)


def _plurality(votes: Sequence[Floats]) -> Floats:
    return np.eye(len(EMOTIONS))[np.argmax(votes, axis=1)]


def _predict(taught: Sequence[str], labels: Floats, texts: Sequence[str]) -> Floats:
    """TF-IDF of word stems, with a logistic regression for each class."""
    words = TfidfVectorizer(token_pattern=r"\b(\w{2,6})\w*", min_df=2, sublinear_tf=True)
    known, new = words.fit_transform(taught), words.transform(texts)
    model = LogisticRegression(C=5, solver="liblinear", random_state=0)
    scores = np.column_stack([model.fit(known, present).predict_proba(new)[:, 1] for present in labels.T])
    return scores if labels.sum(axis=1).max() > 1 else scores / scores.sum(axis=1, keepdims=True)
