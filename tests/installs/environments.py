"""A clone of the last commit with its wheels, and environments to install them into."""

import json
import os
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
OURS = "truegain-"
# `uv run` names itself here.
UV = os.environ.get("UV", "uv")


def run(*command, cwd=None, env=None):
    """The output of a command that must succeed."""
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, encoding="utf-8", errors="replace")
    assert not done.returncode, f"{' '.join(words)}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def uv(*arguments, **options):
    return run(UV, *arguments, **options)


def pyproject(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def requirements(root, package, extras=()):
    """What a package declares, with what those of ours that it names declare."""
    project = pyproject(root / "packages" / package)["project"]
    lines = project["dependencies"] + [line for e in extras for line in project["optional-dependencies"][e]]
    for requirement in map(Requirement, lines):
        yield requirement
        if requirement.name.startswith(OURS):
            yield from requirements(root, requirement.name.removeprefix(OURS), requirement.extras)


class Release:
    """The last commit, cloned and built in `folder`."""

    def __init__(self, folder):
        self.clone, self.wheels = folder / "truegain", folder / "dist"
        run("git", "clone", ROOT, self.clone)
        uv("build", "--all-packages", "--wheel", "--out-dir", self.wheels, cwd=self.clone)

    def wheel(self, package):
        (wheel,) = self.wheels.glob(f"truegain_{package}-*.whl")
        return wheel

    def requirement(self, package, source, extras=()):
        """What to give an installer for a package from "wheels", "git" or the clone's "folder"."""
        extra = f"[{','.join(extras)}]" if extras else ""
        return {
            "wheels": f"{self.wheel(package)}{extra}",
            "git": f"{OURS}{package}{extra} @ git+{self.clone.as_uri()}#subdirectory=packages/{package}",
            "folder": f"{self.clone / 'packages' / package}{extra}",
        }[source]


class _Index(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.strip("/")
        self.server.asked.add(name)
        # An empty page, unlike a missing one, keeps uv from going on to the real index.
        self.send_response(200 if name.startswith("truegain") else 404)
        self.send_header("content-type", "text/html")
        self.send_header("content-length", "0")
        self.send_header("cache-control", "no-store")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def empty_index():
    """The address of an index on loopback that has no packages, and the names that it is asked for."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Index) as server:
        server.asked = set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.asked
        finally:
            server.shutdown()


class Environment:
    """A new virtual environment that holds nothing, not even its installer."""

    def __init__(self, folder, installer, python=None):
        self.folder, self.installer = folder, installer
        self.scripts = folder / Path(sys.executable).parent.name
        uv("venv", "--clear", "--python", python or sys.executable, folder, cwd=folder.parent)
        # Environments follow each other in one folder, and so share their compiled modules.
        self.variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "PYTHONPYCACHEPREFIX": str(folder.with_name("bytecode")),
            "UV_EXCLUDE_NEWER": pyproject(ROOT)["tool"]["uv"]["exclude-newer"],
        }

    def install(self, *arguments):
        """Install, and return the names that were looked up: each is also asked of an empty index."""
        with empty_index() as (address, asked):
            if self.installer == "uv":
                self._uv("install", "--index", address, *arguments)
            else:
                pip = (sys.executable, "-m", "pip", "--python", self.folder)
                options = ("--no-compile", "--extra-index-url", address)
                run(*pip, "install", *options, *arguments, cwd=self.folder.parent, env=self.variables)
        return asked

    def installed(self):
        return {entry["name"]: entry["version"] for entry in json.loads(self._uv("list", "--format", "json"))}

    def remove_ours(self):
        if ours := [name for name in self.installed() if name.startswith(OURS)]:
            self._uv("uninstall", *ours)

    def call(self, tool, *arguments):
        """Run an installed command in the working directory, offline, with an empty home and caches."""
        home = Path("home").resolve()
        home.mkdir(exist_ok=True)
        folders = ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TRUEGAIN_CACHE")
        variables = self.variables | dict.fromkeys(folders, str(home)) | {"HF_HUB_OFFLINE": "1"}
        variables.pop("ORT_DISABLE_TELEMETRY", None)
        return run(self.scripts / tool, *arguments, env=variables)

    def answer(self, tool, *arguments):
        return json.loads(self.call(tool, *arguments, "--json"))

    def _uv(self, verb, *arguments):
        return uv(
            "pip", verb, "--python", self.folder, *arguments, cwd=self.folder.parent, env=self.variables
        )
