import json
import random
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.metrics import f1_score

from tests.encoders import write_counted_encoder
from tests.study.pools import Project
from truegain import evalkit, study, trainer
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.storage.jsonl import write_rows
from truegain.study.cli import app
from truegain.study.data.folder import StudyFolder
from truegain.study.data.sources import plan_sources
from truegain.study.data.split import split_corpus
from truegain.study.plan import StudyPlan

STEPS = 40
_CUES = {
    "anger": "Skandal Frechheit Zumutung",
    "no emotion": "Sitzung Haushalt Bericht",
    "hope": "Hoffnung Zukunft Chance",
    "fear": "Angst Gefahr Sorge",
    "joy": "Freude Erfolg Glück",
}
SIZES = {"anger": 140, "no emotion": 200, "hope": 80, "fear": 40, "joy": 30}
DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "first line": lambda path: path.write_bytes(path.read_bytes().splitlines(keepends=True)[0]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
    "other JSON": lambda path: path.write_text('{"format": 1, "steps": {"model": 7}}\n'),
}


def sentence(label, rng, words):
    """A sentence whose class even a tiny encoder can learn: the class's own words, then any four."""
    cues = " und ".join(rng.sample(_CUES[label].split(), 3))
    return f"{cues} {' '.join(rng.sample(words, 4))}."


@pytest.fixture(scope="session")
def words():
    from truegain.core.project import SAMPLE

    texts = (row.text for row in Corpus.load(SAMPLE).rows)
    return sorted({word for text in texts for word in text.split() if word.isalpha() and 5 < len(word) < 11})


@pytest.fixture(scope="session")
def human(words):
    rng = random.Random(0)
    rows = (Row(text=sentence(c, rng, words), label=c) for c, size in SIZES.items() for _ in range(size))
    return Corpus.of(rows, name="toy.jsonl").split()


@pytest.fixture(scope="session")
def written(words, human):
    """Eighty synthetic rows for each small class, four to a request."""
    rng, shown = random.Random(1), next(row.id for row in human.rows if row.split == "train")
    rows = (
        Row(
            text=sentence(label, rng, words),
            label=label,
            origin="synthetic",
            provenance=Provenance(method="few-shot", request=f"{label}-{number // 4}", examples=[shown]),
        )
        for label in ("fear", "joy")
        for number in range(80)
    )
    return Corpus.of(rows, name="written.jsonl")


@pytest.fixture(scope="session")
def counted_encoder(tmp_path_factory, words):
    """A random XLM-R that learns the toy corpus in forty steps, with a piece for each of its words."""
    known = dict.fromkeys(f"▁{word}" for word in [*" ".join(_CUES.values()).split(), "und", *words])
    return write_counted_encoder(tmp_path_factory.mktemp("counted"), [".", *known], width=64, layers=1)


@pytest.fixture(scope="session", autouse=True)
def one_cache(tmp_path_factory):
    """The shared studies use the tests' own cache, and so the very same embeddings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUEGAIN_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
        yield


@pytest.fixture(scope="session")
def finished(tmp_path_factory, human, written, counted_encoder):
    """The folder of one finished study, beside its two input files."""
    home = tmp_path_factory.mktemp("finished")
    write_rows(home / "toy.jsonl", (row.replace(author_email="anna@example.org") for row in human.rows))
    write_rows(home / "written.jsonl", written.rows)
    corpus, synthetic = Corpus.load(home / "toy.jsonl"), Corpus.load(home / "written.jsonl", synthetic=True)
    settings = study.Settings(encoder=counted_encoder, steps=STEPS, seeds=1)
    with pytest.MonkeyPatch.context() as patch:
        resample_less(patch)
        study.run_study(corpus, home / "study", synthetic=synthetic, settings=settings)
    return home / "study"


@pytest.fixture
def again(finished, counted_encoder, command):
    """Run the command on a copy of the finished study."""
    shutil.copytree(finished, "study")

    def call(*more, synthetic=finished.parent / "written.jsonl"):
        given = ("--synthetic", synthetic) if synthetic else ()
        corpus = finished.parent / "toy.jsonl"
        return command(
            app, "study", corpus, *given, "--encoder", counted_encoder, "--steps", STEPS, "--seeds", 1, *more
        )

    return call


@pytest.fixture
def trained(monkeypatch):
    """The arm and seed of each model that gets fine-tuned."""
    calls, train = [], trainer.train

    def counting(corpus, out, **options):
        if not options["settings"].linear:
            calls.append((out.parent.parent.name, options["settings"].seed))
        return train(corpus, out, **options)

    monkeypatch.setattr(trainer, "train", counting)
    return calls


def results_of(folder):
    return json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))


def macro_f1(folder, arm, split="test", *, origins=("original",), seed=0, run="seed"):
    path = Path(folder, "arms", arm.replace(" ", "-"), f"{run}-{seed}", f"{split}.jsonl")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if row.get("origin", "original") in origins]
    return f1_score([row["label"] for row in rows], [row["prediction"] for row in rows], average="macro")


def split_in(path, corpus):
    """The corpus as a study in this folder splits it."""
    folder = StudyFolder(Path(path))
    folder.check()
    return split_corpus(corpus, folder)


def planned_sources(corpus, given):
    return plan_sources(corpus, given, StudyFolder(Path("study")), study.Settings())


@pytest.fixture(scope="session")
def settings(counted_encoder):
    return study.Settings(encoder=counted_encoder, steps=STEPS)


@pytest.fixture(scope="session")
def shuffled(words):
    """Synthetic rows of all classes, whose labels were dealt out at random."""
    rng = random.Random(2)
    rows = (Row(text=sentence(c, rng, words), label=rng.choice([*SIZES])) for c in SIZES for _ in range(300))
    return Corpus.of(rows, name="shuffled.jsonl")


@pytest.fixture(scope="session")
def screened(tmp_path_factory, human, written, shuffled, settings):
    settings = replace(settings, seeds=2, screen=True, dose=True, methods=("mixed", "filtered"))
    out = tmp_path_factory.mktemp("screened")
    with pytest.MonkeyPatch.context() as patch:
        hasten(patch)
        return study.run_study(human, out, synthetic=[written, shuffled], settings=settings), out


@pytest.fixture(scope="session")
def voted(human):
    """Five votes a sentence, one of them for another class."""
    other = {"anger": "fear", "fear": "anger", "hope": "joy", "joy": "hope", "no emotion": "anger"}
    rows = [row.replace(label=None, votes={row.label: 4, other[row.label]: 1}) for row in human.rows]
    return replace(human, rows=rows)


@pytest.fixture
def started(human):
    """A folder with a split that is not the corpus's own, and with paid rows."""
    folder = StudyFolder(Path("study"))
    turned = {"train": "train", "validation": "test", "test": "validation"}
    folder.open(Corpus.of(row.replace(split=turned[row.split]) for row in human.rows))
    folder.synthetic.mkdir()
    (folder.synthetic / "paid.jsonl.journal").touch()
    return Corpus.of(row.replace(split=None) for row in human.rows)


def hasten(patch):
    """Rendering and resampling take longer than training here. The study `finished` renders every figure."""
    patch.setattr("truegain.core.report.drawing.render", lambda *_: b"<svg/>")
    resample_less(patch)


def resample_less(patch):
    for function in (evalkit.effect, evalkit.score):
        patch.setitem(function.__kwdefaults__, "resamples", 500)


def unreported(patch):
    """For a study whose report is not read: it measures no text, and its report is a stub."""
    patch.setattr(StudyPlan, "unmeasured", "Not measured.")
    patch.setattr(
        "truegain.study.run.report_of", lambda _: SimpleNamespace(files=lambda: {"report.html": b""})
    )


@pytest.fixture
def no_report(monkeypatch):
    unreported(monkeypatch)


@pytest.fixture(autouse=True)
def hastened(monkeypatch):
    hasten(monkeypatch)


@pytest.fixture(scope="session")
def project(words):
    return Project.draw(words)
