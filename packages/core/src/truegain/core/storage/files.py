"""Writing files so that a crash, a full disk or a second command loses nothing."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truegain.core.errors import TruegainError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which replaces `path` only if the block finishes."""
    if path.is_dir():
        raise TruegainError(f"{path} is a folder. Give the name of a file to write.")
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        # A file that only its owner may read stays so, while it is written too.
        partial.touch(mode=target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        # A full disk names no file, and the temporary name means nothing to the user.
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, data: object) -> None:
    """Write JSON atomically."""
    write_text(path, json_text(data))


def json_text(data: object) -> str:
    """NaN is refused, since other languages cannot read it: use None."""
    return json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False) + "\n"


def cache_folder() -> Path:
    """The folder that TRUEGAIN_CACHE names, else the user's own cache folder."""
    import platformdirs

    return Path(os.environ.get("TRUEGAIN_CACHE") or platformdirs.user_cache_dir("truegain")).expanduser()


def protect_inputs(out: Path, *inputs: Path | None) -> None:
    """Refuse an output that is one of the inputs."""
    for path in inputs:
        if path is not None and out.exists() and path.exists() and out.samefile(path):
            raise TruegainError(f"{out} is also an input, and would be overwritten. Choose another output.")


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Hold an output that is built over time, so that a second command cannot write it too."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise TruegainError(
            f"Another command is writing {path}. Wait for it to end, or choose another output."
        ) from None
    try:
        yield
    finally:
        # Whoever has opened the file meanwhile sees that it is gone, and makes a new one. Windows
        # refuses this, and there the release removes it.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
