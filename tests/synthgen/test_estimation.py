"""What is refused before anything is bought, by a run and by its dry run alike."""

from pathlib import Path

import pytest

from tests.synthgen.loopback import Response
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.synthgen import Settings, check, estimate, resolve_method
from truegain.synthgen.cli import app

KEY = "other-0123456789abcdef"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--export corpus.jsonl", "is taken"),
        ("--export r.jsonl --model a --model b", "for one model"),
        ("--export r.jsonl --method replace", "sends no requests"),
        ("--export corpus.jsonl/r.jsonl", "cannot be written"),
        ("--out blocked.jsonl", "cannot be written"),
        ("--max-cost 0", "higher --max-cost"),
        ("--api-key-env UNSET_KEY", "UNSET_KEY is not set"),
        ("--api-key-env BROKEN_KEY", "characters that no key has"),
        ("--method back-translation --pivot de", "other than the corpus's own"),
        ("--label joy --templates late", "'typo' is undefined"),
        ("--method back-translation --templates late", "'typo' is undefined"),
    ],
)
def test_a_dry_run_refuses_what_the_run_does(command, corpus, server, monkeypatch, options, message):
    monkeypatch.setenv("BROKEN_KEY", "schlüssel")
    write_rows(Path("corpus.jsonl"), corpus.rows)
    Path("blocked.rejects.jsonl").mkdir()
    Path("late").mkdir()
    Path("late/diverse.j2").write_text("Write. {% if label == 'joy' %}{{ typo }}{% endif %}")
    Path("late/translate.j2").write_text("Write. {% if language == 'German' %}{{ typo }}{% endif %}")
    line = f"generate --data corpus.jsonl --label fear --n 5 --base-url {server.url} {options}".split()
    for result in (command(app, *line, "--dry-run"), command(app, *line)):
        assert (result.returncode, server.requests) == (1, [])
        assert message in result.stderr


def test_a_missing_key_fails_the_check_and_is_a_warning_in_an_estimate(corpus, out, capsys):
    """Neither call sends anything."""
    settings = Settings(models=("gpt-4o",))
    assert estimate(corpus, {"fear": 5}, out, settings=settings).cost > 0
    assert "the run will be refused" in capsys.readouterr().err
    with pytest.raises(TruegainError, match="OPENAI_API_KEY is not set"):
        check(corpus, {"fear": 5}, out, settings=settings)
    assert [resolve_method(each).method for each in (settings, Settings())] == ["few-shot", "replace"]


def test_a_folder_without_a_mask_model_fails_the_check(corpus, out, tmp_path):
    with pytest.raises(TruegainError, match="--mask-model"):
        check(corpus, {"fear": 5}, out, settings=Settings(method="replace", mask_model=str(tmp_path)))


def test_an_estimate_leaves_out_what_is_paid_for_or_on_order(run, corpus, server, out):
    run(40)
    run(60, batch=True)
    out.unlink()
    left = estimate(corpus, {"fear": 100}, out, settings=Settings(base_url=server.url)).rows
    assert 30 <= left["fear"] <= 40
    assert not out.exists()


def test_a_named_key_goes_to_its_address_alone_and_into_no_file(run, server, monkeypatch, tmp_path):
    monkeypatch.setenv("OTHER_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    server.respond = lambda *_: Response(status=400, error={"message": f"API key not valid: {KEY}"})
    with pytest.raises(TruegainError, match=r"\[key\].*Check the key in OTHER_KEY"):
        run(5, api_key_env="OTHER_KEY")
    (headers,) = server.headers_seen
    assert (headers["authorization"], "openai-organization" in headers) == (f"Bearer {KEY}", False)
    assert not [path for path in tmp_path.iterdir() if KEY.encode() in path.read_bytes()]
    with pytest.raises(TruegainError, match="Add --base-url"):
        Settings(api_key_env="OTHER_KEY")
    with pytest.raises(TruegainError, match=r"^The variable is not set"):
        run(5, api_key_env=KEY)
