"""Prompt templates: the built-in ones, and a user's files in their place."""

import json
import shutil
from pathlib import Path

import jinja2
from babel import Locale
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from truegain.core.errors import TruegainError

BUILT_IN = Path(__file__).parent / "templates"
_REMOVED = ("topics", "mix")


class Templates:
    """The built-in templates, each replaced by the file of its name in `folder`."""

    def __init__(self, folder: Path | None) -> None:
        names = sorted(path.name for path in BUILT_IN.iterdir())
        if folder and not any((folder / name).is_file() for name in names):
            raise TruegainError(
                f"{folder} holds none of {', '.join(names)}. `synthgen templates {folder}` writes them."
            )
        self._folder = folder or BUILT_IN
        self._checked: set[str] = set()
        self._environment = SandboxedEnvironment(
            loader=jinja2.FileSystemLoader([self._folder, BUILT_IN], encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, **values: object) -> str:
        try:
            if name == "diverse":
                self._refuse_removed("diverse.j2")
            return self._environment.get_template(f"{name}.j2").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError, TypeError) as error:
            raise TruegainError(
                f"{self._folder / name}.j2 cannot be used: {error}. Its variables are {', '.join(values)}."
            ) from None

    def _refuse_removed(self, file: str) -> None:
        """Read a template and those that it includes, since only a later request may reach the variable."""
        path = self._folder / file if (self._folder / file).is_file() else BUILT_IN / file
        if file in self._checked or not path.is_file():
            return
        tree = self._environment.parse(path.read_text(encoding="utf-8-sig"))
        if used := [name for name in _REMOVED if name in meta.find_undeclared_variables(tree)]:
            raise TruegainError(
                f"{path} uses {' and '.join(f'`{name}`' for name in used)}, but prompts no longer have "
                "subjects or quotas. Delete the lines that use `topics` or `mix`. Or delete the file, and "
                f"run `synthgen templates {self._folder}` to get the new one."
            )
        self._checked.add(file)
        for included in filter(None, meta.find_referenced_templates(tree)):
            self._refuse_removed(included)


def copy_templates(folder: Path) -> list[Path]:
    """Write the built-in Jinja templates that `folder` lacks, to be edited, and return their paths.

    Keep the form of the answer that a template asks for. Every template for generating has the variables
    `label`, `description`, `others`, `domain`, `language`, `count`, `max_words`, `max_length` (with its
    unit), `reduced` (whether the corpus has lost its "capitals" or "punctuation") and `emotional` (whether
    a class is one of the paper's emotions).

    Further variables:
        paper.j2, diverse.j2: `examples`, and `rivals`, which maps other classes to their descriptions.
        paraphrase.j2, translate.j2: `source`, and for a paraphrase `controls`, such as "make it shorter".

    The variables for labelling:
        label.j2: `kind` ("votes", "single" or "multi"), `language`, `domain`, `classes` (each with `name` and
            `description`), `examples` (each with `text` and `answer`), `votes`, `none` and `form`.
        label_texts.j2: `texts` and `count`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    missing = [path for path in sorted(BUILT_IN.iterdir()) if not (folder / path.name).exists()]
    return [shutil.copyfile(path, folder / path.name) for path in missing]


def quoted(text: str) -> str:
    """A user's text as one quoted line, so that it cannot pass for an instruction of ours."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


def language_name(code: str) -> str:
    """The English name of an ISO 639 code. Anything else is taken to be a name already."""
    return str(Locale("en").languages.get(code, code))
