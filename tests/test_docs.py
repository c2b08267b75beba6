"""The manual's links and names lead somewhere, and its reference is current. tests/manual runs it."""

import re
import shlex
from collections import Counter

import pytest
from typer.main import get_command

from tests.manual import api
from tests.manual.reference import PAGES, REFERENCE, ROOT, TOOLS, reference

LINKING = [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]


def anchors(page):
    """As GitHub makes them: a repeated heading's gets a number."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def shown_commands():
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                words = shlex.split(line.rpartition("uv run ")[2].removeprefix("--no-dev "), comments=True)
                if words and words[0] in TOOLS:
                    yield pytest.param(words, id=f"{page.stem}: {' '.join(words[:2])}")


@pytest.mark.parametrize("page", LINKING, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("words", list(shown_commands()))
def test_a_shown_command_has_the_options_that_it_is_given(words):
    tool, name, *arguments = words
    command = get_command(TOOLS[tool].load()).commands[name]
    options = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
    assert {word for word in arguments if word.startswith("--")} <= options


@pytest.mark.parametrize("page", LINKING, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_benchmark_that_is_named_exists(page):
    for name in re.findall(r"\bbenchmarks[./]([a-z]\w*)", page.read_text(encoding="utf-8")):
        assert (ROOT / "benchmarks" / f"{name}.py").is_file() or name == "md", name


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES if page.name != "README.md" and f"]({page.name}" not in index] == []


def test_the_command_reference_is_current():
    assert REFERENCE.read_text(encoding="utf-8") == reference(), "Run: python -m tests.manual.reference"


def test_the_api_reference_is_current():
    assert api.API.read_text(encoding="utf-8") == api.reference(), "Run: python -m tests.manual.api"
