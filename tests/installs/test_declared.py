"""What the packages declare is what they import."""

import ast
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installs.environments import OURS, ROOT, pyproject, requirements

PACKAGES = sorted(path.parent.name for path in ROOT.glob("packages/*/pyproject.toml"))
# A part of another library, which decides its version.
PART_OF = {"pydantic-core": "pydantic", "thinc": "spacy"}
# Fonts, which are opened as resources and never imported.
DATA = {"manimgx-fonts", "noto-cjk-sans-jp-regular"}


@pytest.fixture(scope="module")
def distributions():
    return {module: canonicalize_name(names[0]) for module, names in packages_distributions().items()}


def imported_modules(package):
    for path in (ROOT / "packages" / package / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", PACKAGES)
def test_no_library_is_missing_and_none_is_needless(package, distributions):
    modules = set(imported_modules(package)) - sys.stdlib_module_names - {"truegain"}
    imported = {PART_OF.get(distributions[module], distributions[module]) for module in modules}
    project = pyproject(ROOT / "packages" / package)["project"]
    extras = project.get("optional-dependencies", {})
    own = {Requirement(line).name for lines in (project["dependencies"], *extras.values()) for line in lines}

    assert imported <= {requirement.name for requirement in requirements(ROOT, package, extras)}
    assert {name for name in own if not name.startswith(OURS)} - DATA <= imported
