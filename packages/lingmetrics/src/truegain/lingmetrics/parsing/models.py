"""Finding a spaCy model, and fetching it once if it is nowhere on the machine."""

import importlib.metadata
import importlib.util
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.storage.files import cache_folder
from truegain.core.storage.fingerprints import files_fingerprint

DEFAULT_MODELS = {"de": "de_core_news_sm", "en": "en_core_web_sm"}
"""The spaCy model of each language that needs no `spacy_model`."""


class SpacyModel:
    """A spaCy pipeline on disk. `source` is what `spacy.load` takes: a package's name, or the folder.

    `relations` are the dependency labels that its parser can give, and `tags` those of its tagger.
    """

    def __init__(self, folder: Path, source: str | None = None) -> None:
        self.folder, self.source = folder, source or str(folder)
        try:
            meta = json.loads((folder / "meta.json").read_bytes())
            self.name, self.version = f"{meta['lang']}_{meta['name']}", meta["version"]
        except (OSError, ValueError, KeyError, TypeError):
            raise TruegainError(
                f"{folder} is not a spaCy model. Name the folder that holds config.cfg and meta.json."
            ) from None
        self.language: str = meta["lang"]
        components, labels = str(meta.get("pipeline")), meta.get("labels") or {}
        self.needs_torch = bool(meta.get("requirements")) or "transformer" in components
        self.lemmatises = "lemmatizer" in components
        self.relations, self.tags = (frozenset[str](labels.get(part, ())) for part in ("parser", "tagger"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of spaCy's version and the model's files, since a retrained model may keep its version."""
        files = (path for path in sorted(self.folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
        return files_fingerprint(files, salt=importlib.metadata.version("spacy"))


def ensure_model(language: str, spacy_model: str | None = None) -> SpacyModel:
    """Find a spaCy model. One that is not on the machine is fetched from conda-forge, and verified.

    Args:
        language: An ISO 639-1 code. German and English have a default model.
        spacy_model: A model's name or folder, in place of the default.
    """
    name = spacy_model or DEFAULT_MODELS.get(language)
    if name is None:
        raise TruegainError(
            f'The text seems to be in the language "{language}", and only German and English have a default '
            "spaCy model. Name one with --spacy-model, such as de_core_news_sm or fr_core_news_sm."
        )
    if spacy_model and Path(name).is_dir():
        return SpacyModel(Path(name).resolve())
    if not re.fullmatch(r"[a-z]{2,3}(_[a-z0-9]+)+", name, re.IGNORECASE):
        raise TruegainError(
            f'"{name}" is neither a folder nor the name of a spaCy model, such as de_core_news_sm.'
        )
    if (package := importlib.util.find_spec(name)) and package.origin:
        return SpacyModel(Path(package.origin).parent, name)
    series = ".".join(importlib.metadata.version("spacy").split(".")[:2])
    folder = cache_folder() / "models" / f"{name}-{series}"
    if not folder.exists():
        _fetch(name, series, folder)
    return SpacyModel(folder)


def _fetch(name: str, series: str, folder: Path) -> None:
    import asyncio

    notice(f"Fetching the spaCy model {name} from conda-forge, once.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A notebook's own thread already runs an event loop.
    with (
        tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch,
        ThreadPoolExecutor(1) as thread,
    ):
        try:
            fetched = thread.submit(asyncio.run, _download(name, series, Path(scratch))).result()
        except Exception as error:  # py-rattler's errors have no common base.
            raise TruegainError(
                f"Could not fetch the spaCy model {name}: {error}. Install it with "
                f'"python -m spacy download {name}", or give its folder with --spacy-model.'
            ) from None
        try:
            fetched.rename(folder)
        except OSError:
            # Another command may have fetched it meanwhile.
            if not folder.exists():
                raise


async def _download(name: str, series: str, scratch: Path) -> Path:
    from rattler import Channel, Client, Gateway
    from rattler.package_streaming import download_and_extract

    wanted = f"spacy-model-{name} {series}.*"
    gateway = Gateway(cache_dir=scratch / "index")
    found = await gateway.query([Channel("conda-forge")], ["noarch"], [wanted], recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise LookupError(f"conda-forge has none of that name for spaCy {series}")
    record = max(records, key=lambda record: (record.version, record.build_number))
    await download_and_extract(Client.default_client(), record.url, scratch / "package", record.sha256)
    return next((scratch / "package").rglob("config.cfg")).parent
