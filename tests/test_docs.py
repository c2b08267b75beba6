"""The manual's links lead somewhere, and its commands take the options that it shows."""

import re
import shlex
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from typer.main import get_command

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLS = {e.name: e for e in entry_points(group="console_scripts") if e.module.startswith("truegain.")}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def shown_commands():
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                words = shlex.split(line.rpartition("uv run ")[2], comments=True)
                if words and words[0] in TOOLS:
                    yield pytest.param(words, id=f"{page.stem}: {' '.join(words[:2])}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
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
