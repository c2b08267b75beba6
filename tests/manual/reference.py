"""Writes docs/commands.md from the commands themselves: `python -m tests.manual.reference`."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "commands.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLS = {e.name: e for e in entry_points(group="console_scripts") if e.module.startswith("truegain.")}

_OPENING = """# Commands

<!-- Written by `python -m tests.manual.reference`. Edit the commands' help, not this page. -->

Results go to stdout, and progress and notices to stderr. The exit code is 0 on success, 1 after an error,
and 2 for a command line that cannot be parsed. `--help` prints what stands here.
"""
_VALUES = {int: "N", float: "X", str: "TEXT", Path: "PATH"}


def reference():
    groups = {
        tool: get_command(TOOLS[tool].load()) for tool in sorted(TOOLS, key=lambda t: (t != "truegain", t))
    }
    index = ["| Tool | Commands |", "|---|---|"]
    sections = []
    for tool, group in groups.items():
        links = ", ".join(f"[{name}](#{tool}-{name})" for name in group.commands)
        index.append(f"| `{tool}` | {links} |")
        sections += [f"## {tool}", "", group.help, ""]
        for name, command in group.commands.items():
            sections += _section(f"{tool} {name}", command)
    return "\n".join([_OPENING, *index, "", *sections])


def _section(name, command):
    shown = sorted(command.params, key=lambda parameter: parameter.param_type_name != "argument")
    usage = [name]
    for parameter in shown:
        if parameter.required or parameter.param_type_name == "argument":
            usage.append(_form(parameter) if parameter.required else f"[{_form(parameter)}]")
    rows = [[f"`{_form(parameter)}`", _meaning(parameter)] for parameter in shown]
    table = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    opening = [f"### {name}", "", f"`{' '.join(usage)} [OPTIONS]`", "", command.help, ""]
    return [*opening, "| Argument or option | Meaning |", "|---|---|", *table, ""]


def _form(parameter):
    if parameter.param_type_name == "argument":
        return parameter.name.upper() + "..." * (parameter.nargs == -1)
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    return f"{names} {parameter.metavar or _value(parameter.type_descriptor.annotation)}"


def _value(annotation):
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    return " ".join(map(_value, get_args(annotation))) or _VALUES[annotation]


def _meaning(parameter):
    default = parameter.default
    if default is None or default is False or parameter.required:
        return parameter.help or ""
    return f"{parameter.help or ''} Default: {'on' if default is True else f'`{default}`'}.".strip()


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8", newline="\n")
