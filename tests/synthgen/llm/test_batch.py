import json

import pytest

from tests.synthgen.loopback import Loopback, Response, listing
from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, cancel, export_requests, generate, import_replies
from truegain.synthgen.llm.journal import journal_path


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


def until_done(run, server, n, **settings):
    """Run and let the batches end, until nothing is on order. Return the last result and how many runs."""
    for runs in range(1, 20):
        if not (result := run(n, batch=True, **settings)).pending:
            return result, runs
        server.finish()
    raise AssertionError("The batches never end.")


def test_batches_fit_the_queue_whose_limit_is_learned_once(run, server):
    server.queue_limit = 2_500
    result, _ = until_done(run, server, 200)
    assert (result.counts, result.total.reserved) == ({"fear": 200}, 0)
    assert [batch["status"] for batch in server.batches.values()].count("failed") == 1


def test_a_queue_that_is_full_is_named_and_does_not_shrink_later_batches(run, server):
    server.queue_limit = 0
    with pytest.raises(TruegainError, match="queue is full"):
        run(100, batch=True)
    server.queue_limit = 10**6
    assert until_done(run, server, 100)[1] == 2


def test_what_a_batch_teaches_about_a_model_survives_the_run(run, server):
    def respond(server, request):
        if "temperature" in request.body:
            return Response(status=400, error={"message": "Unsupported value: 'temperature'."})
        return Response("", finish="length", thinking=request.limit) if request.limit < 4000 else None

    server.respond = respond
    result, runs = until_done(run, server, 100)
    assert (result.counts, runs) == ({"fear": 100}, 4)


def test_after_a_batch_without_a_row_only_five_requests_follow(run, server):
    server.respond = lambda _, request: Response("", finish="length", thinking=request.limit)
    result, _ = until_done(run, server, 400)
    assert "thinking" in result.reasons["fear"]
    assert [len(server.files[b["input_file_id"]].splitlines()) for b in server.batches.values()] == [12, 5]


def test_errors_in_batch_lines_are_errors_and_are_ordered_again(run, server):
    answers = {
        0: Response(raw=json.dumps({"error": {"code": 429}})),
        1: Response(status=400, error={"code": "content_filter"}),
    }
    server.respond = lambda _, request: answers.get(request.number)
    result, runs = until_done(run, server, 100)
    assert (result.counts, result.total.reserved, runs) == ({"fear": 100}, 0, 3)
    assert result.total.requests == len(server.requests) - 2


@pytest.mark.parametrize("lost", ["batches", "files"])
def test_a_batch_that_is_gone_stays_counted_and_is_used_if_it_turns_up(run, server, lost):
    reserved = run(40, batch=True).total.reserved
    server.finish()
    kept = getattr(server, lost)
    setattr(server, lost, {})
    result = run(40)
    assert (result.counts, result.total.reserved) == ({"fear": 40}, pytest.approx(reserved))
    setattr(server, lost, kept)
    bought = len(server.requests)
    assert (run(80).total.reserved, len(server.requests)) == (0, bought)


def test_a_damaged_line_of_a_batch_costs_only_its_own_reply(run, server):
    run(100, batch=True)
    server.finish()
    name = server.batches["batch-0"]["output_file_id"]
    server.files[name] = server.files[name][1:]
    result = run(100, batch=True)
    assert (result.counts["fear"], result.total.requests) == (100, 5)


def test_a_server_without_batches_leaves_the_output_free(run, server):
    server.has_batches = False
    with pytest.raises(TruegainError, match="leave out --batch"):
        run(40, batch=True)
    result = run(40)
    assert (result.counts, result.total.reserved) == ({"fear": 40}, 0)


def test_a_batch_at_another_server_can_be_given_up(run, corpus, out):
    run(40, batch=True)
    with Loopback() as other:
        settings = Settings(base_url=other.url)
        assert cancel(out, settings=settings) == 3
        assert generate(corpus, {"fear": 40}, out, settings=settings).counts == {"fear": 40}


def test_imported_replies_are_credited_and_charged_to_the_model_that_they_name(corpus, server, out, tmp_path):
    requests, replies, wanted = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl", {"fear": 20}
    export_requests(corpus, wanted, out, requests)
    server.respond = lambda server, request: Response(listing(server.sentences(20)), model="gpt-4o-mini")
    replies.write_text(server.answer_file(requests.read_text(encoding="utf-8")), encoding="utf-8")
    first = import_replies(corpus, wanted, out, replies)
    assert first.made_by == {"few-shot (gpt-4o-mini)": 20}
    assert first.total.cost == pytest.approx(
        (0.15 * server.prompt_tokens + 0.6 * server.completion_tokens) / 2e6
    )
    out.unlink()
    assert import_replies(corpus, wanted, out, replies).rows == first.rows
