import json

import pytest

from tests.synthgen.loopback import Response
from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, cancel, export_requests, import_replies
from truegain.synthgen.journal import journal_path


def test_a_batch_is_submitted_once_and_collected_at_half_price(run, server, out):
    assert run(100, batch=True).pending == {"fear": 100}
    for settings in ({"batch": True}, {}):
        waiting = run(100, **settings)
        assert (waiting.pending, waiting.short) == ({"fear": 100}, {})
    assert (len(server.batches), server.requests, out.exists()) == (1, [], False)
    server.finish()
    result = run(100, batch=True)
    assert (result.counts, result.pending, len(server.batches)) == ({"fear": 100}, {}, 1)
    assert (result.total.cost, result.total.reserved) == (pytest.approx(server.billed / 2), 0)


def test_an_expired_batch_gives_what_it_finished_and_the_rest_is_ordered_again(run, server):
    run(100, batch=True)
    server.finish("expired", share=0.5)
    assert run(100, batch=True).pending == {"fear": 40}
    server.finish()
    assert run(100, batch=True).counts == {"fear": 100}


def test_open_batches_count_against_the_cap(run, server):
    assert 0.04 < run(1000, batch=True, max_cost=0.05).total.reserved <= 0.05
    assert run({"joy": 100}, max_cost=0.05).short == {"joy": 100}
    assert server.requests == []


def test_a_batch_whose_id_a_crash_lost_is_found_again(run, server, out):
    run(20, batch=True)
    journal = journal_path(out)
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    server.finish()
    assert (run(20, batch=True).counts, len(server.batches)) == ({"fear": 20}, 1)


def test_a_cancelled_batch_frees_its_reservation(run, server, out):
    run(100, batch=True)
    assert cancel(out, settings=Settings(base_url=server.url)) == 6
    server.finish("cancelled", share=0.2)
    result = run(100)
    assert (result.counts, result.total.reserved) == ({"fear": 100}, 0)


def test_a_batch_that_is_refused_throughout_is_not_submitted_again(run, server):
    run(40, batch=True)
    server.respond = lambda *_: Response(status=404, error={"code": "model_not_found"})
    server.finish()
    with pytest.raises(TruegainError, match="Every request was refused"):
        run(40, batch=True)
    assert len(server.batches) == 1


def test_back_translation_takes_two_batches_and_survives_an_expired_second(run, server):
    for status, share in (("completed", 1), ("expired", 0), ("completed", 1)):
        run(9, batch=True, method="back-translation")
        server.finish(status, share)
    assert run(9, batch=True, method="back-translation").counts == {"fear": 9}
    assert ["into German" in request.prompt for request in server.requests] == [False] * 4 + [True] * 4


def test_requests_and_replies_travel_as_files_without_a_key(corpus, server, out, tmp_path):
    requests, replies, wanted = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl", {"fear": 50}
    settings = Settings(base_url=server.url)
    assert export_requests(corpus, wanted, out, requests, settings=settings).pending == wanted
    lines = requests.read_text(encoding="utf-8")
    assert json.loads(lines.splitlines()[0]).keys() == {"custom_id", "method", "url", "body"}
    with pytest.raises(TruegainError, match="is taken"):
        export_requests(corpus, wanted, out, requests, settings=settings)
    replies.write_text(server.answer_file(lines), encoding="utf-16", newline="\r\n")
    with pytest.raises(TruegainError, match="is no request of"):
        import_replies(corpus, wanted, tmp_path / "other.jsonl", replies, settings=settings)
    with pytest.raises(TruegainError, match='line 1: the field "response" is missing'):
        import_replies(corpus, wanted, out, requests, settings=settings)
    first = import_replies(corpus, wanted, out, replies, settings=settings)
    again = import_replies(corpus, wanted, out, replies, settings=settings)
    assert (first.counts, again.rows, again.total) == (wanted, first.rows, first.total)
    assert server.headers_seen == []
