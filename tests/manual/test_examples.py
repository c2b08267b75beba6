"""The manual's examples run: each page in an empty folder, from top to bottom, in this process.

A block is skipped if `<!-- not run: REASON -->` stands above it, or if it runs a benchmark. One under
`<!-- file: NAME -->` is saved under that name. An example that reads a user's file needs it in `FILES`.

A study takes many seconds even here, and tests/study runs its options in full. So its command is only
checked, by `--dry-run`, unless a later example of the page reads from its folder.

The released manual's examples, which `released/` holds, must keep working too. Those that today's manual has
word for word are run only there.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from unittest.mock import patch

import pytest
from distributed import LocalCluster

from tests.cluster import ANY_PORT
from tests.manual.reference import PAGES, ROOT, TOOLS
from tests.manual.stand_ins import ENCODERS, FILES, answer_in_english, write_encoder
from tests.synthgen.loopback import Loopback
from truegain import trainer
from truegain.lingmetrics import ensure_model
from truegain.synthgen.replacement import rewriting

STEPS = 20
RELEASED = Path(__file__).with_name("released")
_BLOCK = re.compile(r"(?:<!-- (not run|file): (.+) -->\n)?^```(\w*)\n((?s:.*?))^```", re.MULTILINE)
_STUDY = re.compile(r"truegain study\b(.*--out (?P<out>\S+))?")


def examples(page):
    """The language, or for a file its path, and the text of each block or command that is to be run."""
    shown = list(_shown(page.read_text(encoding="utf-8") if page.exists() else ""))
    for place, (kind, text) in enumerate(shown, start=1):
        if kind == "sh" and (study := _STUDY.match(text)):
            is_read = any(f"{study['out'] or 'study'}/" in later for _, later in shown[place:])
            text = text if is_read else text.replace("truegain study", "truegain study --dry-run")
        yield kind, text


def _shown(content):
    for mark, name, language, text in _BLOCK.findall(content):
        if mark == "file":
            yield Path(name), text
        elif mark or re.search(r"\bbenchmarks[./]", text):
            continue
        elif language == "python":
            yield language, text
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                line = re.sub(r"(pip install uv && )?uv run (--no-dev )?", "", line)
                # A comment that asks for a key stays, so that the stand-in's is supplied.
                yield language, re.sub(r"\s+# (?!.*OPENAI_API_KEY).*", "", line)


def outdated(released, today):
    """The examples of a released page, up to the last one that today's manual lacks."""
    lacking = [place for place, example in enumerate(released) if example not in today]
    return released[: lacking[-1] + 1] if lacking else []


class Reader:
    """Follows a page as its reader would, with the stand-ins in place of what the reader has."""

    def __init__(self, request, server):
        self._fixture, self._server, self._names = request.getfixturevalue, server, {}

    def follow(self, kind, text):
        if kind == "python":
            self._supply(re.findall(r'"([^"\n]*)"', text))
            exec(self._on_loopback(text), self._names)
        elif kind == "sh":
            for part in self._on_loopback(text).split("&&"):
                self._run(shlex.split(part, comments=True))
        else:
            kind.write_text(text, encoding="utf-8")

    def follow_both(self, today, released):
        """Follow two versions of a page. The examples that both begin with are run once."""
        shared = [
            one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(today, released, strict=False))
        ]
        for example in shared:
            self.follow(*example)
        if released[len(shared) :]:
            here, names = Path.cwd(), dict(self._names)
            before = shutil.copytree(here, here.with_name(f"{here.name}-before"))
            with patch.dict(os.environ):
                for example in released[len(shared) :]:
                    self.follow(*example)
            here.rename(here.with_name(f"{here.name}-released"))
            os.chdir(before.rename(here))
            self._names = names
        for example in today[len(shared) :]:
            self.follow(*example)

    def _run(self, words):
        match words:
            case [] | ["pytest"]:
                pass
            case ["export", setting]:
                self._fixture("monkeypatch").setenv(*setting.split("=", 1))
            case ["python", *arguments, ">", out]:
                Path(out).parent.mkdir(exist_ok=True)
                Path(out).write_bytes(subprocess.check_output([sys.executable, *arguments]))
            case [tool, *arguments] if tool in TOOLS:
                self._supply(
                    word for before, word in zip(words, arguments, strict=False) if before != "--out"
                )
                done = self._fixture("command")(TOOLS[tool].load(), *arguments)
                assert done.returncode == 0, f"{shlex.join(words)}\n{done.stderr}"
                if "--export" in words:
                    requests = Path(words[words.index("--export") + 1]).read_text(encoding="utf-8")
                    Path("replies.jsonl").write_text(self._server.answer_file(requests), encoding="utf-8")
            case _:
                pytest.fail(f"{shlex.join(words)} cannot be run here. Mark its block, or teach it to Reader.")

    def _supply(self, names):
        for name in names:
            if name in FILES and not Path(name).exists():
                FILES[name](Path(name))

    def _on_loopback(self, text):
        """With every address replaced by a stand-in's. A key comes only with the stand-in's address."""
        if "OPENAI_API_KEY" in text:
            self._fixture("monkeypatch").setenv("OPENAI_BASE_URL", self._server.url)
            self._fixture("monkeypatch").setenv("OPENAI_API_KEY", "key")
        text = re.sub(r"https?://[^\s\"']+", self._server.url, text)
        return re.sub(r"tcp://[^\s\"']+", lambda _: self._fixture("threaded_cluster"), text)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    write_encoder(folder)
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache of the tests' own, with copies of the spaCy models, so that they are fetched once at most."""
    folder = tmp_path_factory.mktemp("cache")
    for model in map(ensure_model, ("de", "en")):
        if model.folder.parent.name == "models":
            shutil.copytree(model.folder, folder / "models" / model.folder.name)
    return folder


@pytest.fixture
def threaded_cluster():
    """The address of a cluster whose worker is a thread, and so need not import torch again."""
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": ANY_PORT, "memory_limit": 0}
    with LocalCluster(processes=False, n_workers=1, threads_per_worker=1, **local) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def reader(request, encoder, cache, monkeypatch):
    # transformers takes a folder of a model's name for that model.
    for name in ENCODERS:
        shutil.copytree(encoder, name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("TRUEGAIN_CACHE", str(cache))
    # The receipts of outputs lie in the reader's folder, so that they are restored with it.
    monkeypatch.setattr("truegain.core.storage.outputs.cache_folder", Path(".receipts").resolve)
    plan = trainer.Settings.plan
    monkeypatch.setattr(
        trainer.Settings, "plan", lambda s, *n, **k: plan(replace(s, steps=STEPS, epochs=1), *n, **k)
    )
    # Folds and figures would take most of the time, and each tool's own tests have them in full.
    monkeypatch.setattr("truegain.study.plan.DEFAULT_FOLDS", 2)
    monkeypatch.setattr("truegain.core.report.drawing.render", lambda *_: b"<svg/>")
    # The encoder has not learned to fill gaps, so any word must do.
    monkeypatch.setattr(rewriting, "_THRESHOLDS", (-50.0,))
    monkeypatch.setattr(rewriting, "_LOWEST_WITHOUT_CUE", -50.0)
    with Loopback(answer_in_english) as server:
        yield Reader(request, server)


TODAY = {example for page in PAGES for example in examples(page)}
NAMES = {page.relative_to(ROOT) for page in PAGES if any(examples(page))}
NAMES |= {page.relative_to(RELEASED) for page in RELEASED.rglob("*.md")}


@pytest.mark.parametrize("name", sorted(NAMES), ids=lambda name: name.stem)
def test_a_pages_examples_run_as_they_stand_and_as_they_were_released(name, reader):
    reader.follow_both(list(examples(ROOT / name)), outdated(list(examples(RELEASED / name)), TODAY))


def test_a_released_example_that_the_manual_has_dropped_still_runs_and_leaves_nothing_behind(reader):
    first, old, new = (("sh", f"corpus split --out {name}.jsonl") for name in ("first", "old", "new"))
    reader.follow_both([first, new], outdated([first, old, new], {first, new}))
    assert {path.name for path in Path().glob("*.jsonl")} == {"first.jsonl", "new.jsonl"}
    assert Path(f"{Path.cwd()}-released", "old.jsonl").exists()


def test_a_study_is_run_in_full_only_if_its_folder_is_read():
    lines = ["truegain study --out a", "truegain study --out b", "truegain study", "trainer export b/model"]
    Path("page.md").write_text("\n".join(["```sh", *lines, "```"]), encoding="utf-8")
    assert ["--dry-run" in text for _, text in examples(Path("page.md"))] == [True, False, True, False]


@pytest.mark.parametrize(
    "line", ["corpus stats absent.csv", "corpus stats --no-such-option", "cd elsewhere", "corpus stats && ls"]
)
def test_an_example_that_does_not_work_fails(line, reader):
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        reader.follow("sh", line)
