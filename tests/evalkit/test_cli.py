import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evalkit.predictions import corpus
from truegain.core.storage.jsonl import write_rows
from truegain.evalkit.cli import app

ODD = ["<script>", "=1+1", "50% & _x_"]
SIDES = ["--baseline", "b.jsonl", "--augmented", "a.jsonl"]
COMMANDS = {
    "score": ["a.jsonl"],
    "effect": SIDES,
    "leakage": ["a.jsonl", "b.jsonl"],
    "errors": [*SIDES, "--synthetic", "b.jsonl"],
    "shares": ["a.jsonl", "--gold", "b.jsonl", "--by", "party,year"],
}


@pytest.fixture(autouse=True)
def files(isolated):
    """Two models, right on 18 and 24 of 30 rows. Markup stands in labels, ids, sentences and fields."""
    for name, right in (("b", 18), ("a", 24)):
        records = [
            {"id": f"{odd}{i}", "text": f"{odd} {i}", "label": odd, "party": odd, "year": 2019}
            | {"prediction": ODD[(i + (i >= right)) % 3]}
            for i, odd in enumerate(ODD * 10)
        ]
        write_rows(Path(f"{name}.jsonl"), corpus(records).rows)


def test_json_has_the_fixed_keys(command):
    scores, effect = (json.loads(command(app, c, *COMMANDS[c], "--json").stdout) for c in ("score", "effect"))
    assert [scores["macro_f1"], scores["accuracy"], scores["per_class"]["=1+1"]["f1"]] == pytest.approx(
        [0.8] * 3
    )
    for part in (effect["macro"], effect["per_class"]["=1+1"]):
        assert part["true_interval"][0] < part["true"] == pytest.approx(0.2)
        assert part["apparent"] is None


@pytest.mark.parametrize("name", COMMANDS)
def test_text_stays_text_in_every_format(command, name):
    done = command(app, name, *COMMANDS[name], "--report", "r.html", "--out", "out")
    assert done.returncode == 0
    assert all(odd in done.stdout for odd in ODD)
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "50% &amp; _x_" in page
    text = {
        s: "".join(p.read_text(encoding="utf-8") for p in Path("out").glob(f"*.{s}"))
        for s in ("csv", "tex", "md")
    }
    cells = [cell for row in csv.reader(text["csv"].splitlines()) for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert r"50\% \& \_x\_" in text["tex"] and "<script>" not in text["tex"] + text["md"]


def test_a_csv_file_gives_the_same_scores(command):
    Path("p.csv").write_text(
        "Text;Label;Prediction\nEins;Angst;Angst\nZwei;Freude;Angst\n", encoding="utf-8-sig"
    )
    found = json.loads(command(app, "score", "p.csv", "--json").stdout)
    assert (found["accuracy"], found["per_class"]["fear"]["f1"]) == pytest.approx((1 / 2, 2 / 3))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "absent.jsonl"], "absent.jsonl"),
        (["score", "a.jsonl", "--report", "a.jsonl"], "also an input"),
        (["score", "a.jsonl", "--resamples", "5"], "from 100"),
        (["score", "a.jsonl", "--split", "validation"], "no labelled validation rows"),
        (["leakage", "a.jsonl"], "marks no test rows"),
    ],
)
def test_a_mistake_gives_one_message(command, arguments, cause):
    done = command(app, *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_help_loads_no_numerical_library():
    check = "import sys, truegain.evalkit.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_of_the_users_is_refused_before_anything_is_read(command, name):
    arguments = [name, *COMMANDS[name]]
    assert command(app, *arguments, "--out", "out").returncode == 0
    Path("a.jsonl").unlink()
    for path in sorted(Path("out").iterdir()):
        ours = path.read_bytes()
        path.write_text("text,label\nJa,fear\n")
        for option in (["--out", "out"], ["--report", path]):
            assert f"{path} exists" in command(app, *arguments, *option).stderr
        path.write_bytes(ours)


@pytest.mark.parametrize("column", ["target", "category", "group", "source"])
def test_shares_are_grouped_by_a_column_whose_name_could_mean_something_else(command, column):
    rows = "".join(f"Brief {i},{'Zoll' if i < 3 else 'Miete'},{ODD[i % 3]}\n" for i in range(9))
    Path("new.csv").write_text(f"text,{column},prediction\n{rows}", encoding="utf-8")
    found = json.loads(
        command(app, "shares", "new.csv", "--gold", "a.jsonl", "--by", column, "--json").stdout
    )
    assert [(group["group"][column], group["rows"]) for group in found["groups"]] == [
        ("Miete", 6),
        ("Zoll", 3),
    ]


def test_the_written_shares_warn_of_a_class_that_no_gold_row_has(command):
    rows = [
        {"text": f"Brief {i}", "party": "AB"[i % 2], "prediction": ODD[i % 3] if i % 50 else "Spott"}
        for i in range(600)
    ]
    gold = [row | {"label": ODD[i % 3]} for i, row in enumerate(rows[:300])]
    for name, part in {"new.jsonl": rows[300:], "gold.jsonl": gold}.items():
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in part), encoding="utf-8")
    Path("l.toml").write_text("".join(f"[[labels]]\nname = {json.dumps(n)}\n" for n in [*ODD, "Spott"]))
    line = "shares new.jsonl --gold gold.jsonl --labels l.toml --by party --method ppi --compare --out shares"
    done = command(app, *line.split())
    warning = "No gold row has Spott."
    assert (done.stdout + done.stderr).count(warning) == 1
    assert warning in Path("shares/shares.md").read_text(encoding="utf-8")
    assert "Minus" in Path("shares/differences.md").read_text(encoding="utf-8")
