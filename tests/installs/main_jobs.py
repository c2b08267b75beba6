"""Each package's main job. It takes an environment, and a function that gives a fixture by its name."""

import csv
import json
from pathlib import Path
from statistics import fmean

import pytest

from tests.study.conftest import SIZES
from tests.synthgen.loopback import Loopback
from truegain.core.project import SAMPLE
from truegain.core.storage.jsonl import write_rows

SENTENCE = "Ich habe Angst vor dem Winter."
PREDICT = """
import json, sys
from truegain.classifier import Classifier
print(json.dumps(Classifier.load(sys.argv[1]).predict([sys.argv[2]])[0].probabilities))
"""


def read(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def toy_corpus(fixture, name="human"):
    """A file of rows that a tiny encoder can learn."""
    path = Path(f"{name}.jsonl")
    write_rows(path, fixture(name).rows)
    return path


def probabilities(environment, model):
    return json.loads(environment.call("python", "-c", PREDICT, model, SENTENCE))


def core(environment, fixture):
    """Import a file for each library that reads one, then split, check and balance the bundled sample."""
    import openpyxl
    import pandas
    import polars
    import rdata

    rows = [{"text": "Größte Sorge: 5 € für Öl.", "label": "fear"}, {"text": "Wie schön!", "label": "joy"}]
    grid = [["text", "label"], *(list(row.values()) for row in rows)]
    with Path("rows.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(grid)
    workbook = openpyxl.Workbook()
    for line in grid:
        workbook.active.append(line)
    workbook.save("rows.xlsx")
    polars.DataFrame(rows).write_parquet("rows.parquet")
    rdata.write_rda("rows.Rdata", {"rows": pandas.DataFrame(rows, dtype=object)})
    for kind in ("csv", "xlsx", "parquet", "Rdata"):
        environment.call("corpus", "import", f"rows.{kind}", "--out", f"{kind}.jsonl")
        assert [[row["text"], row["label"]] for row in read(f"{kind}.jsonl")] == grid[1:]
    environment.call("corpus", "split", "--out", "split.jsonl")
    assert {row["split"] for row in read("split.jsonl")} == {"train", "validation", "test"}
    synthetic = ("--synthetic", toy_corpus(fixture, "written"))
    environment.call("corpus", "check", "split.jsonl", *synthetic)
    environment.call("corpus", "balance", "split.jsonl", "--variant", "2a", *synthetic, "--out", "2a.jsonl")
    assert sum(row.get("origin") == "synthetic" for row in read("2a.jsonl")) > 0


def classifier(environment, fixture):
    from truegain.classifier import Classifier

    expected = Classifier.load(fixture("exported")).predict([SENTENCE])[0].probabilities
    assert probabilities(environment, fixture("exported")) == pytest.approx(expected, abs=0.01)


def evalkit(environment, fixture):
    rows = read(toy_corpus(fixture))
    write("right.jsonl", (row | {"prediction": row["label"]} for row in rows))
    write("wrong.jsonl", (row | {"prediction": row["label"].replace("fear", "joy")} for row in rows))
    pair = ("--baseline", "wrong.jsonl", "--augmented", "right.jsonl")
    effect = environment.answer("evalkit", "effect", *pair, "--report", "effect.html")
    assert effect["per_class"]["fear"]["true"] == 1
    assert effect["per_class"]["anger"]["true"] == 0
    assert "data:image/svg" in Path("effect.html").read_text(encoding="utf-8")
    environment.call("evalkit", "errors", *pair, "--synthetic", toy_corpus(fixture, "written"))


def lingmetrics(environment, fixture):
    human = write("human.jsonl", read(SAMPLE)[:200])
    options = ("--spacy-model", fixture("spacy_model"), "--pairs", 200, "--report", "text.html")
    comparison = environment.answer(
        "lingmetrics", "compare", human, write("same.jsonl", read(human)), *options
    )
    assert 0 < comparison["ttr"]["original"] == comparison["ttr"]["synthetic"] < 1
    assert comparison["ted"]["mean"] > 0
    assert "data:image/svg" in Path("text.html").read_text(encoding="utf-8")


def synthgen(environment, fixture):
    generate = ("synthgen", "generate", "--emotion", "fear", "--n", 20, "--out", "new.jsonl")
    with Loopback() as server:
        endpoint = ("--base-url", server.url, "--model", "gpt-4o")
        assert environment.answer(*generate, *endpoint, "--dry-run")["cost"] > 0
        environment.call(*generate, *endpoint)
    assert [row["label"] for row in read("new.jsonl")] == ["fear"] * 20


def offline_synthgen(environment, fixture):
    options = ("--mask-model", fixture("tiny_encoder"), "--out", "new.jsonl")
    environment.call("synthgen", "generate", "--emotion", "fear", "--n", 3, *options)
    assert [row["provenance"]["method"] for row in read("new.jsonl")] == ["replace"] * 3


def trainer(environment, fixture):
    human = toy_corpus(fixture)
    options = ("--encoder", fixture("tiny_encoder"), "--steps", 60, "--epochs", 1, "--learning-rate", 2e-3)
    environment.call("trainer", "train", human, *options, "--out", "model")
    environment.call("trainer", "predict", "model", human, "--out", "predicted.jsonl")
    # The largest class has 41% of the rows.
    assert fmean(row["prediction"] == row["label"] for row in read("predicted.jsonl")) > 0.7


def study(environment, fixture):
    files = (toy_corpus(fixture), "--synthetic", toy_corpus(fixture, "written"))
    models = ("--encoder", fixture("counted_encoder"), "--spacy-model", fixture("spacy_model"))
    results = environment.answer("truegain", "study", *files, *models, "--steps", 40)
    assert {"vs_model_1", "vs_control"} <= results["effects"].keys()
    assert "data:image/svg" in Path("study", "report.html").read_text(encoding="utf-8")
    assert probabilities(environment, "study/model").keys() == SIZES.keys()
