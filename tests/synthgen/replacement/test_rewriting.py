import json
from dataclasses import replace

import pytest

from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, estimate, generate
from truegain.synthgen.cli import app
from truegain.synthgen.llm.journal import journal_path
from truegain.synthgen.replacement import rewriting
from truegain.synthgen.replacement.vocabulary import stem


@pytest.fixture
def keyless(tiny_encoder, monkeypatch):
    """A random model likes no word, so any score must do."""
    monkeypatch.setattr(rewriting, "_THRESHOLDS", (-50.0,))
    monkeypatch.setattr(rewriting, "_LOWEST_WITHOUT_CUE", -50.0)
    return Settings(method="replace", mask_model=str(tiny_encoder))


def test_rewrites_change_what_their_provenance_says_and_keep_cues(corpus, out, keyless, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    result = generate(corpus, {"fear": 30}, out, settings=keyless)
    assert (len({row.text for row in result.rows}), server.headers_seen) == (30, [])
    by_id = {row.id: row for row in corpus.rows}
    for row in result.rows:
        source = by_id[row.provenance.source]
        assert (source.label, source.split) == ("fear", "train")
        changed = [(a, b) for a, b in zip(source.text.split(), row.text.split(), strict=True) if a != b]
        for (before, after), (old, new) in zip(changed, row.provenance.replaced, strict=True):
            assert before.replace(old, new) == after
            assert stem(old) not in ("angst", "nicht", "keine")
    assert generate(corpus, {"fear": 30}, out.with_name("b.jsonl"), settings=keyless).rows == result.rows


def test_no_more_rows_are_rewritten_than_are_allowed(corpus, out, keyless):
    rows = generate(corpus, {"fear": 8}, out, settings=replace(keyless, most_sources=3)).rows
    assert len(rows) == 8 and len({row.provenance.source for row in rows}) <= 3


def test_without_a_key_it_is_the_default_and_says_when_its_sources_run_dry(
    keyless, command, corpus, tmp_path
):
    training = [row for row in corpus.rows if row.label == "fear" and row.split == "train"]
    few = sorted(training, key=lambda row: len(row.text))[:3]
    rows = few + [row for row in corpus.rows if row.label != "fear"]
    (tmp_path / "few.jsonl").write_text("\n".join(row.to_json() for row in rows), encoding="utf-8")
    arguments = ("--emotion", "Angst", "--n", 4595, "--data", "few.jsonl", "--mask-model", keyless.mask_model)
    result = command(app, "generate", *arguments, "--json")
    assert result.returncode == 1
    assert "No key or endpoint given" in result.stderr
    assert "its 3 training rows cannot yield more distinct rewrites" in result.stderr
    assert (
        3
        <= json.loads(result.stdout)["rows"]
        == len((tmp_path / "synthetic.jsonl").read_bytes().splitlines())
    )


def test_a_folder_that_holds_no_model_is_named(corpus, out, tmp_path):
    with pytest.raises(TruegainError, match="cannot be loaded"):
        generate(corpus, {"fear": 1}, out, settings=Settings(method="replace", mask_model=str(tmp_path)))


def test_replaced_words_stand_in_for_a_models_sentences_only_on_request(corpus, out, keyless, run, server):
    generate(corpus, {"fear": 3}, out, settings=keyless)
    with pytest.raises(TruegainError, match="Give another --out, or --method few-shot"):
        run(3)
    with pytest.raises(TruegainError, match="Give another --out"):
        estimate(corpus, {"fear": 3}, out, settings=Settings(base_url=server.url))
    assert list(run(5, method="few-shot").made_by.values()) == [3, 2]
    journal_path(out).unlink()
    with pytest.raises(TruegainError, match="or --method replace"):
        generate(corpus, {"fear": 5}, out)


@pytest.mark.parametrize(("language", "negation"), [("en", "not"), ("de", "nie"), ("sv", "inte")])
def test_a_short_negation_is_never_put_in(corpus, out, keyless, monkeypatch, language, negation):
    def propose(self, tasks):
        return [[{negation: 0.0, "oft": -1.0} for _ in spans] for _, spans in tasks]

    monkeypatch.setattr("truegain.synthgen.replacement.masked_lm.MaskedWords.propose", propose)
    spoken = replace(corpus, label_set=corpus.label_set.model_copy(update={"language": language}))
    monkeypatch.setattr("truegain.synthgen.filters.checks.Filter._foreign", lambda self, text: False)
    rows = generate(spoken, {"fear": 5}, out, settings=keyless).rows
    assert {new for row in rows for _, new in row.provenance.replaced} == {"oft"}
