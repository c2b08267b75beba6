"""Writes docs/api.md from the docstrings of the public names: `python -m tests.manual.api`.

It reads the source and imports none of it.
"""

import ast
import re
from functools import cache
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[2]
API = ROOT / "docs" / "api.md"
PACKAGES = ("study", "synthgen", "lingmetrics", "trainer", "classifier", "evalkit")
# truegain.core gathers no names, so that `--help` is quick.
CORE = {
    "corpus": ("Corpus",),
    "contract": ("Row", "Provenance"),
    "labels": ("LabelSet", "LabelDefinition"),
    "reading": ("Options",),
    "stats": ("describe", "Stats", "ClassStats"),
    "checks": ("check", "Finding"),
    "variants": ("balance", "Balanced"),
    "pick": ("pick",),
    "add": ("add",),
    "report.formats": ("write_blocks",),
    "errors": ("TruegainError",),
}

_OPENING = """# Python API

<!-- Written by `python -m tests.manual.api`. Edit the docstrings, not this page. -->

Each command is a function here. Bad input raises `TruegainError`, with the message that the command prints.
Import a name from the module that it is listed under, as in `from truegain.evalkit import score`.
"""


@cache
def _source():
    paths = sorted(ROOT.glob("packages/*/src"))
    return griffe.load("truegain", search_paths=paths, allow_inspection=False)


def public_names():
    """Each module that users import from, with its public objects by name: functions first."""
    for name in PACKAGES:
        package = _source()[name]
        names = package.exports or [n for n, member in package.members.items() if _is_exported(member)]
        yield package, _resolved(package, sorted(names, key=lambda n: (not package[n].is_function, n)))
    for name, names in CORE.items():
        yield _source()["core"][name], _resolved(_source()["core"][name], names)


def _is_exported(member):
    return member.is_alias and member.target_path.startswith(f"{member.parent.path}.")


def _resolved(module, names):
    return {name: module[name].final_target if module[name].is_alias else module[name] for name in names}


def reference():
    index, sections = [], []
    for module, objects in public_names():
        short = module.path.removeprefix("truegain.")
        links = (f"[{name}](#{_anchor(short, name, objects)})" for name in objects)
        index.append(f"- `{module.path}`: {', '.join(links)}")
        sections += [f"## {module.path}", ""]
        for name, thing in objects.items():
            sections += [f"### {short}.{name}", "", *_entry(name, thing)]
    return "\n".join([_OPENING, *index, "", *sections])


def _anchor(module, name, siblings):
    """As GitHub makes it. A class that is named as a function is comes second, and gets a number."""
    earlier = [other.lower() for other in siblings][: list(siblings).index(name)]
    return f"{module.replace('.', '')}{name.lower()}" + "-1" * (name.lower() in earlier)


def _entry(name, thing):
    lines = ["```text", _signature(name, thing), "```", ""] if thing.is_function else []
    lines += [_prose(thing), ""]
    members = [
        _member(member)
        for name, member in (thing.all_members if thing.is_class else {}).items()
        if not name.startswith("_") and _is_shown(member)
    ]
    return lines + [*members, ""] * bool(members)


def _is_shown(member):
    """A field is always shown, and a method or property if it has a docstring."""
    return member.docstring or (member.is_attribute and member.annotation and "property" not in member.labels)


def _member(member):
    if member.is_function:
        return f"- `{_signature(member.name, member)}`: {_prose(member, indent='  ')}"
    keywords = _keywords(member.annotation) | _keywords(member.value)
    described = keywords.get("description") or keywords.get("help", "''")
    meaning = _prose(member, indent="  ") or ast.literal_eval(described)
    default = keywords.get("default") if isinstance(member.value, griffe.ExprCall) else member.value
    shown = f"{member.name}: {_type(member.annotation)}" + _default(default)
    return f"- `{shown}`" + f": {meaning}" * bool(meaning)


def _keywords(expression):
    """The keyword arguments of pydantic's `Field` and typer's `Option`, as source."""
    nodes = ast.walk(ast.parse(str(expression), mode="eval"))
    return {node.arg: ast.unparse(node.value) for node in nodes if isinstance(node, ast.keyword)}


def _type(annotation):
    if str(annotation) == "_LazyRows":
        return "list[Row]"
    return str(annotation.slice.elements[0] if str(annotation).startswith("Annotated[") else annotation)


def _default(value):
    """The name of a constant would tell a reader nothing."""
    return "" if value is None else " = ..." if re.fullmatch("[A-Z_]+", str(value)) else f" = {value}"


def _signature(name, function):
    parts = []
    for parameter in function.parameters:
        if parameter.kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        if parameter.name not in ("self", "cls"):
            stars = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind.value, "")
            default = "" if stars else _default(parameter.default)
            parts.append(f"{stars}{parameter.name}: {parameter.annotation}{default}")
    line = f"{name}({', '.join(parts)}) -> {function.returns}"
    if len(line) > 100 and function.parent.is_module:
        return "\n".join([f"{name}(", *(f"    {part}," for part in parts), f") -> {function.returns}"])
    return line


def _prose(thing, indent=""):
    """A docstring as Markdown: the entries of a section such as "Args:" become a list."""
    text = thing.docstring.value if thing.docstring else ""
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(\w.*:)\n(?= {4})", r"\1\n\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\w[-\w., ]*): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"\n {4,}", " ", text)
    return re.sub(r"\n(?=.)", f"\n{indent}", text)


if __name__ == "__main__":
    API.write_text(reference(), encoding="utf-8", newline="\n")
