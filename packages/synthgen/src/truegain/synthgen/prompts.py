"""Prompt templates: the built-in ones, and a user's files in their place."""

import json
import shutil
from pathlib import Path

import jinja2
from babel import Locale
from jinja2.sandbox import SandboxedEnvironment

from truegain.core.errors import TruegainError

BUILT_IN = Path(__file__).parent / "templates"


class Prompts:
    def __init__(self, folder: Path | None) -> None:
        names = sorted(path.name for path in BUILT_IN.iterdir())
        if folder and not any((folder / name).is_file() for name in names):
            raise TruegainError(
                f"{folder} holds none of {', '.join(names)}. `synthgen templates {folder}` writes them."
            )
        self._folder = folder or BUILT_IN
        self._environment = SandboxedEnvironment(
            loader=jinja2.FileSystemLoader([self._folder, BUILT_IN], encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, **values: object) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError, TypeError) as error:
            raise TruegainError(
                f"{self._folder / name}.j2 cannot be used: {error}. Its variables are {', '.join(values)}."
            ) from None


def copy_templates(folder: Path) -> list[Path]:
    """Write the built-in templates that `folder` lacks, to be edited, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [path for path in sorted(BUILT_IN.iterdir()) if not (folder / path.name).exists()]
    return [shutil.copyfile(path, folder / path.name) for path in missing]


def quoted(text: str) -> str:
    """A user's text as one quoted line, so that it cannot pass for an instruction of ours."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


def language_name(code: str) -> str:
    """The English name of an ISO 639 code. Anything else is taken to be a name already."""
    return str(Locale("en").languages.get(code, code))
