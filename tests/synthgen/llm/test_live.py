import socket

import pytest

from tests.synthgen.loopback import Response, listing
from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, generate
from truegain.synthgen.llm import live, rate_limits
from truegain.synthgen.llm.client import OPENAI_URL
from truegain.synthgen.llm.cost import Price, Usage


@pytest.mark.parametrize(
    ("status", "error", "remedy"),
    [
        (401, {"code": "invalid_api_key"}, "No key was sent"),
        (404, {"code": "model_not_found"}, 'Check that it serves "gpt-4o"'),
        (429, {"type": "insufficient_quota"}, "Add credit"),
        (429, {"code": "project_spend_limit_exceeded"}, "Add credit"),
    ],
)
def test_what_no_retry_mends_stops_the_run_after_one_request(run, server, status, error, remedy):
    server.respond = lambda *_: Response(status=status, error=error)
    with pytest.raises(TruegainError, match=remedy):
        run(1000)
    assert len(server.requests) == 1


def test_an_account_that_runs_empty_loses_no_reply_in_flight(run, server, out, capsys):
    empty = Response(status=429, error={"type": "insufficient_quota"})

    def respond(server, request):
        return empty if request.number >= 5 else Response(listing(server.sentences(20)), delay=0.1)

    server.respond = respond
    with pytest.raises(TruegainError, match="Add credit"):
        run(1000)
    assert len(out.read_bytes().splitlines()) == 100
    assert "Stopped at 100 rows. Spent so far: 0.0" in capsys.readouterr().err


def test_a_server_that_is_not_running_is_named(corpus, out):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        settings = Settings(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(TruegainError, match="Check that the server is running"):
            generate(corpus, {"fear": 5}, out, settings=settings)


def test_a_filtered_prompt_is_a_reject_and_a_loading_model_is_waited_for(run, server):
    answers = [Response(status=503)] * 3 + [Response(status=400, error={"code": "content_filter"})]
    server.respond = lambda _, request: answers[request.number] if request.number < 4 else None
    result = run(5)
    assert (result.counts, result.rejected, result.total.reserved) == ({"fear": 5}, {"refusal": 1}, 0)


def test_a_stalled_request_is_waited_for_and_not_bought_again(run, server, monkeypatch):
    monkeypatch.setattr(rate_limits, "_MIN_STALL_SECONDS", 0.4)
    monkeypatch.setattr(live, "_LOST_AFTER", 100)
    late = server.sentences(1)[0]
    server.respond = lambda _, request: Response(late, delay=1.5) if request.number == 6 else None
    result = run(12, recipe="paper", concurrency=1)
    # The others went on while it was out, though only one may be in flight.
    assert (len(server.requests), result.rows[-1].text, result.total.reserved) == (12, late, 0)


def test_a_request_that_is_never_answered_is_replaced_and_counts_against_the_cap(run, server, monkeypatch):
    monkeypatch.setattr(rate_limits, "_MIN_STALL_SECONDS", 0.2)
    server.respond = lambda _, request: Response("", delay=60) if request.number == 6 else None
    result = run(12, recipe="paper")
    assert (result.counts, len(server.requests), result.total.requests) == ({"fear": 12}, 13, 12)
    assert result.total.reserved > 0


def test_prices_are_the_listed_ones():
    price = Price.listed("gpt-4o", OPENAI_URL)
    # 600 fresh tokens at 2.50, 400 cached at 1.25 and 100 written at 10 USD a million.
    assert price.of(Usage(prompt=1000, cache_read=400, completion=100)) == pytest.approx(0.003)
    assert price.in_batch().completion == 5
    assert not Price.listed("house-model", "http://localhost:8000/v1").known
