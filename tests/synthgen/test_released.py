"""Journals that commit 87e7b27 wrote against the loopback server, for six rows of fear."""

import json
import shutil
from pathlib import Path

import pytest

from truegain.core.corpus import Corpus
from truegain.synthgen import Settings, generate, import_replies, spending

WANTED = {"fear": 6}


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    return Corpus.load(tmp_path / "corpus.jsonl")


@pytest.mark.parametrize(
    ("name", "method", "requests", "cost"),
    [
        # The requests and the cost are those that the release reported.
        ("live.jsonl", "few-shot", 2, 0.003565),
        ("translated.jsonl", "back-translation", 4, 0.003345),
        ("batch.jsonl", "few-shot", 3, 0.00263375),
    ],
)
def test_a_released_journal_rebuilds_its_rows_and_buys_nothing(stored, server, name, method, requests, cost):
    out, settings = Path(name), Settings(base_url=server.url, method=method)
    rows = out.read_bytes()
    out.unlink()
    result = generate(stored, WANTED, out, settings=settings)
    assert (out.read_bytes(), server.headers_seen) == (rows, [])
    assert (result.total.requests, result.total.cost, result.total.reserved) == (
        requests,
        pytest.approx(cost),
        0,
    )

    topped_up = generate(stored, {"fear": 12}, out, settings=settings)
    assert topped_up.counts == {"fear": 12}
    assert out.read_bytes().startswith(rows)
    assert spending(out).cost == pytest.approx(cost + server.billed)


def test_requests_that_the_release_exported_are_awaited_and_their_replies_imported(stored, server):
    out, settings = Path("exported.jsonl"), Settings(base_url=server.url)
    waiting = generate(stored, WANTED, out, settings=settings)
    assert (waiting.pending, waiting.total.reserved) == (WANTED, pytest.approx(0.01060875))
    result = import_replies(stored, WANTED, out, Path("replies.jsonl"), settings=settings)
    assert (result.counts, result.total.requests, result.total.reserved) == (WANTED, 3, 0)
    assert server.headers_seen == []


def test_a_batch_that_the_release_left_open_is_collected(stored, server):
    out, journal = Path("batch.jsonl"), Path("batch.jsonl.journal")
    rows, events = out.read_bytes(), [json.loads(line) for line in journal.read_bytes().splitlines()]
    replies = [
        {"custom_id": event["id"], "response": {"status_code": 200, "body": event["body"]}}
        for event in events
        if event["event"] == "reply"
    ]
    file = server.store("\n".join(map(json.dumps, replies)))
    server.batches["batch-0"] = {"id": "batch-0", "status": "completed", "output_file_id": file}
    submitted = [event for event in events if event["event"] in ("journal", "order", "submission")]
    journal.write_text("".join(json.dumps(event | {"base_url": server.url}) + "\n" for event in submitted))
    out.unlink()
    generate(stored, WANTED, out, settings=Settings(base_url=server.url, batch=True))
    assert (out.read_bytes(), server.headers_seen) == (rows, [])
