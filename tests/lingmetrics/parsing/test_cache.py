import os
import shutil
from dataclasses import replace

import pytest

from truegain.core.contract import Provenance
from truegain.core.storage.cache import TextCache
from truegain.lingmetrics import compare, comparison, ensure_model
from truegain.lingmetrics.parsing import cache, parses


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEGAIN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_text_is_parsed_once_unless_the_cache_is_off_or_the_model_changes(
    halves, alike, monkeypatch, tmp_path
):
    def refuse(texts, model):
        raise RuntimeError(f"parsing {len(texts)}")

    monkeypatch.setattr(parses, "_parse_in_workers", refuse)
    assert compare(*reversed(halves), pairs=1).whole.synthetic == alike.whole.original
    with pytest.raises(RuntimeError, match="parsing 1500"):
        compare(*halves, cache=False)
    retrained = shutil.copytree(ensure_model("de").folder, tmp_path / "retrained")
    next(retrained.rglob("parser/model")).write_bytes(b"other weights")
    with pytest.raises(RuntimeError, match="parsing 1500"):
        compare(*halves, spacy_model=str(retrained))


def test_a_comparison_is_made_again_whenever_anything_that_it_depends_on_changes(halves, alike, monkeypatch):
    def refuse(*arguments, **options):
        raise RuntimeError("comparing")

    monkeypatch.setattr(comparison, "_compare", refuse)
    human, synthetic = halves
    assert compare(human, synthetic, pairs=2000) == alike
    for change in ({"text": "Anders."}, {"label": None}, {"provenance": Provenance(request="1")}):
        edited = replace(synthetic, rows=[synthetic.rows[0].replace(**change), *synthetic.rows[1:]])
        with pytest.raises(RuntimeError):
            compare(human, edited, pairs=2000)
    for options in ({"pairs": 2001}, {"pairs": 2000, "seed": 99}):
        with pytest.raises(RuntimeError):
            compare(human, synthetic, **options)
    monkeypatch.setattr(cache, "_code_version", lambda: "a later release")
    with pytest.raises(RuntimeError):
        compare(human, synthetic, pairs=2000)


def test_a_cache_that_is_off_writes_nothing(empty_cache):
    TextCache("tool", "test", enabled=False).put({"Angst": b"1"})
    assert not empty_cache.exists()


def test_a_damaged_cache_is_done_without(empty_cache, capsys):
    TextCache("tool", "test", enabled=True).put({"Angst": b"1"})
    assert TextCache("tool", "test", enabled=True).get(["Mut", "Angst"]) == {"Angst": b"1"}
    next(empty_cache.rglob("*.sqlite")).write_bytes(b"not a database" * 100)
    assert TextCache("tool", "test", enabled=True).get(["Angst"]) == {}
    assert "safe to delete" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes")
def test_only_its_owner_can_read_the_cache(empty_cache):
    TextCache("tool", "test", enabled=True).put({"Angst": b"1"})
    assert next(empty_cache.rglob("*.sqlite")).parent.stat().st_mode & 0o077 == 0
