"""Each package of the last commit, installed alone and put to work. `.ci/installs` runs this file."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import pytest

from tests.installs import main_jobs
from tests.installs.environments import OURS, ROOT, UV, Environment, Release, empty_index, requirements, run
from tests.study.conftest import counted_encoder, human, words, written
from tests.trainer.models import exported, trained

__all__ = ["counted_encoder", "exported", "human", "trained", "words", "written"]


class Target(NamedTuple):
    package: str
    job: Callable
    siblings: tuple[str, ...] = ("core",)
    torch: bool = False
    extras: tuple[str, ...] = ()


_TOOLS = ("core", "classifier", "evalkit", "lingmetrics", "synthgen", "trainer")
TARGETS = {
    "core": Target("core", main_jobs.core, ()),
    "classifier": Target("classifier", main_jobs.classifier, ()),
    "evalkit": Target("evalkit", main_jobs.evalkit),
    "lingmetrics": Target("lingmetrics", main_jobs.lingmetrics),
    "synthgen": Target("synthgen", main_jobs.synthgen),
    "offline": Target("synthgen", main_jobs.offline_synthgen, torch=True, extras=("offline",)),
    "trainer": Target("trainer", main_jobs.trainer, ("core", "classifier"), torch=True),
    "study": Target("study", main_jobs.study, _TOOLS, torch=True),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def spacy_model():
    from truegain.lingmetrics import ensure_model

    return ensure_model("de").folder


@pytest.fixture(scope="module")
def environment_for(tmp_path_factory, pytestconfig):
    """One environment at a time. It is kept, less our packages, while only their source changes."""
    folder, latest = tmp_path_factory.mktemp("installed"), {}

    def make(installer, target):
        if (installer, target) not in latest:
            latest.clear()
            latest[installer, target] = Environment(folder / "venv", installer, pytestconfig.option.python)
        latest[installer, target].remove_ours()
        return latest[installer, target]

    yield make
    shutil.rmtree(folder)


@pytest.fixture
def install(release, environment_for, pytestconfig):
    """Install a target as the manual says, and check what came with it."""

    def call(target, installer, source):
        environment, options = environment_for(installer, target), pytestconfig.option
        declared = list(requirements(release.clone, target.package, target.extras))
        assert ("torch" in {requirement.name for requirement in declared}) == target.torch
        if target.torch and options.torch:
            environment.install(options.torch)
        arguments = [release.requirement(target.package, source, target.extras)]
        # In a repository, uv finds the siblings through the workspace.
        if installer == "pip" or source == "wheels":
            arguments += [release.requirement(sibling, source) for sibling in target.siblings]
        if options.lowest:
            others = [requirement for requirement in declared if not requirement.name.startswith(OURS)]
            arguments += ["--resolution=lowest-direct", *others, *(f"--only-binary={r.name}" for r in others)]

        before, asked, installed = (
            environment.installed(),
            environment.install(*arguments),
            environment.installed(),
        )
        print(installed)
        ours = {OURS + name for name in (target.package, *target.siblings)}
        # Each library was looked up, and nothing of ours.
        assert installed.keys() - before.keys() - asked == ours
        assert not [name for name in asked if name.startswith("truegain")]
        assert ("torch" in installed) == target.torch
        return environment

    return call


def ways():
    for name, target in TARGETS.items():
        for installer in ("uv", "pip"):
            for source in ("wheels", "git"):
                quick = (installer, source) == ("uv", "git") and name in (
                    "core",
                    "evalkit",
                    "synthgen",
                    "trainer",
                )
                marks = [pytest.mark.quick] if quick else []
                yield pytest.param(target, installer, source, id=f"{name}-{installer}-{source}", marks=marks)


@pytest.mark.parametrize(("target", "installer", "source"), list(ways()))
def test_alone_it_does_its_main_job(install, request, target, installer, source):
    target.job(install(target, installer, source), request.getfixturevalue)
    assert not list(Path("home").rglob(".onnxruntime")), "onnxruntime's telemetry is on"


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_folder_of_the_clone_installs_too(install, installer):
    assert "effect" in install(TARGETS["evalkit"], installer, "folder").call("evalkit", "--help")


@pytest.mark.quick
@pytest.mark.parametrize("package", sorted({target.package for target in TARGETS.values()}))
def test_a_built_package_holds_every_committed_file_and_the_licence(release, package):
    committed = run("git", "ls-files", cwd=release.clone / "packages" / package / "src").splitlines()
    with ZipFile(release.wheel(package)) as wheel:
        names = [name for name in wheel.namelist() if not name.endswith("/")]
        licences = [wheel.read(name) for name in names if name.endswith(".dist-info/licenses/LICENSE")]
    assert {name for name in names if ".dist-info/" not in name} == set(committed)
    assert f"truegain/{package}/py.typed" in names
    assert licences == [(ROOT / "LICENSE").read_bytes()]


@pytest.mark.quick
def test_a_sibling_that_is_left_out_is_seen_at_the_index(release):
    with empty_index() as (address, asked):
        command = [UV, "pip", "compile", "--default-index", address, "-"]
        done = subprocess.run(command, input=bytes(release.wheel("evalkit")), capture_output=True)
    assert done.returncode
    assert "truegain-core" in asked
