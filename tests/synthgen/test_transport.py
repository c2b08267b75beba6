import json
import socket

import pytest

from tests.synthgen.loopback import Loopback, Response, listing
from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, generate, live, pacing
from truegain.synthgen.credentials import OPENAI_URL
from truegain.synthgen.dialect import Dialect
from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.money import Price, Usage
from truegain.synthgen.pacing import Pacer

KEY = "sk-test-0123456789abcdef"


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


def test_the_key_goes_only_to_the_address_that_the_environment_pairs_it_with(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    run(1)
    assert not {KEY, "org-private"} & {value.split()[-1] for value in server.headers_seen[-1].values()}
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    run(30)
    assert server.headers_seen[-1]["authorization"] == f"Bearer {KEY}"


def test_a_redirect_is_not_followed(run, server):
    with Loopback() as elsewhere:
        moved = Response(status=307, headers={"location": f"{elsewhere.url}/chat/completions"})
        server.respond = lambda *_: moved
        with pytest.raises(TruegainError, match="Redirects are not followed"):
            run(1)
    assert elsewhere.headers_seen == []


def test_an_echoed_key_reaches_no_file_and_no_message(run, server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    answers = [
        Response(raw=f"Bad gateway for {KEY}"),
        Response(status=401, error={"message": f"Bad key {KEY}"}),
    ]
    server.respond = lambda _, request: answers[request.number]
    with pytest.raises(TruegainError, match=r"Bad key \[key\].*Check the key in OPENAI_API_KEY"):
        run(1)
    assert not [path for path in tmp_path.iterdir() if KEY.encode() in path.read_bytes()]


def test_a_stand_in_key_that_is_a_word_is_not_cut_out_of_sentences(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "irgendwas")
    sentence = "Ich fürchte, dass irgendwas mit diesem Haushalt nicht stimmt."
    server.respond = lambda *_: Response(sentence)
    assert run(1).rows[0].text == sentence


def test_addresses_and_their_keys(monkeypatch):
    """Nothing is sent: the endpoints are only worked out."""
    openai = Endpoint.of(Settings())
    assert (openai.url, openai.key_name) == (OPENAI_URL, "OPENAI_API_KEY")
    assert Endpoint.of(Settings(base_url="https://api.openai.com.example/v1")).key_name is None
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://unit.openai.azure.example/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    azure = Endpoint.of(Settings())
    assert (azure.url, azure.key_name) == (
        "https://unit.openai.azure.example/openai/v1",
        "AZURE_OPENAI_API_KEY",
    )
    body = Dialect.of(azure).body("deployment", "Write.", temperature=1, tokens=9, items=5)
    assert body["max_completion_tokens"] == 9
    assert "minItems" not in str(body["response_format"])
    for wrong in ("localhost:8000", "http://user:secret@localhost/v1", "http://localhost:port"):
        with pytest.raises(TruegainError, match="must look like"):
            Endpoint.of(Settings(base_url=wrong))


def test_azures_key_goes_to_azures_endpoint(corpus, server, out, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.replace("/v1", "/openai/v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    generate(corpus, {"fear": 1}, out, settings=Settings(base_url=server.url.replace("/v1", "/openai/v1")))
    assert server.headers_seen[0]["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 1.0 with this model."),
        ("minItems", "Invalid schema for response_format: 'minItems' is not permitted."),
        ("response_format", "Something is wrong."),
        ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
    ],
)
def test_an_option_that_the_server_refuses_is_given_up(run, server, refused, message):
    complaint = Response(status=400, error={"message": message})
    server.respond = lambda _, request: complaint if f'"{refused}"' in json.dumps(request.body) else None
    assert run(40).counts == {"fear": 40}
    assert len(server.requests) == 3
    assert ("response_format" in server.requests[-1].body) == (refused != "response_format")


def test_a_small_context_gets_smaller_requests(run, server):
    full = Response(status=400, error={"message": "This model's maximum context length is 1024 tokens."})
    server.respond = lambda _, request: full if request.count > 5 else None
    assert run(20).counts == {"fear": 20}


def test_a_model_that_thinks_gets_room_and_its_thoughts_are_dropped(run, server):
    def respond(server, request):
        if request.body["max_tokens"] < 2000:
            return Response("<think>Der Nutzer möchte Sätze", finish="length")
        return Response(f"<think>Ich schreibe jetzt ein paar Sätze.</think>{listing(server.sentences(5))}")

    server.respond = respond
    assert not any("Sätze" in row.text for row in run(5).rows)
    assert server.requests[1].body["reasoning_effort"] == "none"


def test_a_filtered_prompt_is_a_reject_and_a_loading_model_is_waited_for(run, server):
    answers = [Response(status=503)] * 3 + [Response(status=400, error={"code": "content_filter"})]
    server.respond = lambda _, request: answers[request.number] if request.number < 4 else None
    result = run(5)
    assert (result.counts, result.rejected, result.total.reserved) == ({"fear": 5}, {"refusal": 1}, 0)


def test_a_stalled_request_is_waited_for_and_not_bought_again(run, server, monkeypatch):
    monkeypatch.setattr(pacing, "_MIN_PATIENCE", 0.4)
    monkeypatch.setattr(live, "_LOST_AFTER", 100)
    late = server.sentences(1)[0]
    server.respond = lambda _, request: Response(late, delay=1.5) if request.number == 6 else None
    result = run(12, recipe="paper", concurrency=1)
    # The others went on while it was out, though only one may be in flight.
    assert (len(server.requests), result.rows[-1].text, result.total.reserved) == (12, late, 0)


def test_a_request_that_is_never_answered_is_replaced_and_counts_against_the_cap(run, server, monkeypatch):
    monkeypatch.setattr(pacing, "_MIN_PATIENCE", 0.2)
    server.respond = lambda _, request: Response("", delay=60) if request.number == 6 else None
    result = run(12, recipe="paper")
    assert (result.counts, len(server.requests), result.total.requests) == ({"fear": 12}, 13, 12)
    assert result.total.reserved > 0


def test_stated_limits_are_kept_without_running_into_them(corpus, out):
    with Loopback(per_minute=3000, burst=0.2, latency=0.05) as server:
        generate(corpus, {"fear": 70}, out, settings=Settings(base_url=server.url, recipe="paper"))
    assert server.limited <= 10


def test_a_stray_error_keeps_the_window_and_a_rate_limit_narrows_it():
    pacer = Pacer(64, timeout=600)
    for _ in range(13):
        pacer.succeeded(pacer.start(1), {}, latency=1)
    pacer.failed(pacer.start(1), {}, limited=False, in_flight=39)
    assert (pacer.window, pacer.wait()) == (40, 0)
    together = [pacer.start(1) for _ in range(5)]
    for ticket in together:
        pacer.failed(ticket, {"retry-after": "7"}, limited=True, in_flight=39)
    assert (pacer.window, pacer.wait()) == (38, pytest.approx(7, abs=1))


def test_durations_are_read_as_servers_write_them():
    read = [pacing.seconds(text) for text in ("6m0s", "1.5s", "120ms", "7", "Wed, 21 Oct", None)]
    assert read == [360, 1.5, 0.12, 7, None, None]


def test_prices_are_the_listed_ones():
    price = Price.listed("gpt-4o", OPENAI_URL)
    # 600 fresh tokens at 2.50, 400 cached at 1.25 and 100 written at 10 USD a million.
    assert price.of(Usage(prompt=1000, cache_read=400, completion=100)) == pytest.approx(0.003)
    assert price.in_batch().completion == 5
    assert not Price.listed("house-model", "http://localhost:8000/v1").known
