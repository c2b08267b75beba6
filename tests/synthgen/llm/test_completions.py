"""Replies that hold thinking, parts, errors or nothing at all."""

import json
import subprocess
import sys

import pytest

from tests.synthgen.loopback import Response, listing
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.synthgen.llm import live, rate_limits
from truegain.synthgen.prompts.replies import candidates

THOUGHT = "Gewünscht ist eine Aussage über Sorgen.\nIch wähle dafür zunächst ein passendes Thema aus.\n"
ANSWER = "Mir graut vor dem nächsten Winter ohne Heizung."
FLAGGED = {"message": "This model requires moderation, and your input was flagged."}


def sentences_in(content, finish="stop", **message):
    body = json.dumps({"choices": [{"message": {"content": content, **message}, "finish_reason": finish}]})
    return [text for text, flaw in candidates(body) if not flaw]


@pytest.mark.parametrize(
    ("opening", "closing", "end"),
    [
        ("<think>", "</think>", ""),
        ("", "</think>", ""),
        ("<Thinking>", "</Thinking><answer>", "</answer>"),
        ("<thought>", "</thought>", ""),
        ("<seed:think>", "</seed:think>", ""),
        ("<think><reflection>Nun gut.</reflection>", "</think>", ""),
        ("[THINK]", "[/THINK]", ""),
        ("◁think▷", "◁/think▷", ""),
        ("<|channel>thought\n", "<channel|>", "<turn|>"),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
            "<|return|>",
        ),
        ("analysis", "assistantfinal", ""),
        ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>", "<|end_of_solution|>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
        ("Thinking...\n", "...done thinking.\n", ""),
    ],
)
def test_thinking_is_dropped_wherever_the_reply_is_cut(opening, closing, end):
    thinking = f"{opening}{THOUGHT}1. Ein Entwurf steht hier.\n{listing(['Noch ein Entwurf.'])}\n{closing}"
    for answer in (ANSWER, listing([ANSWER])):
        assert sentences_in(thinking + answer + end) == [ANSWER]
    for length in range(len(thinking)):
        assert sentences_in(thinking[:length], "length") == []


def test_thinking_is_dropped_after_the_answer_in_a_field_and_when_repeated():
    assert sentences_in(f"{ANSWER}<think>{THOUGHT}</think>") == [ANSWER]
    assert sentences_in(json.dumps({"reasoning": THOUGHT, "sentence": ANSWER})) == [ANSWER]
    assert sentences_in(THOUGHT + ANSWER, reasoning_content=THOUGHT) == [ANSWER]
    assert sentences_in(f"{ANSWER}\nUnd dann", "length", reasoning=THOUGHT) == [ANSWER]


@pytest.mark.parametrize(
    "thought",
    [
        {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]},
        {"type": "reasoning", "text": THOUGHT},
        {"text": THOUGHT, "thought": True},
    ],
)
def test_content_in_parts_is_read(run, server, thought):
    def respond(server, request):
        text = listing(server.sentences(request.count))
        halves = [{"type": "text", "text": half} for half in (text[:50], text[50:])]
        return Response(text, message={"content": [thought, *halves]})

    server.respond = respond
    result = run(40)
    assert (result.counts, result.rejected, len(server.requests)) == ({"fear": 40}, {}, 2)


def test_one_sentence_is_taken_only_where_it_can_be_told_from_the_lines_around_it(run, server):
    remark = "This sentence expresses fear of the coming winter and of the cold."
    answers = [THOUGHT + server.sentences(1)[0], f"{ANSWER}\n\n{remark}"]
    server.respond = lambda _, request: Response(answers[request.number])
    assert [row.text for row in run(1, recipe="paper").rows] == [ANSWER]


def test_thinking_that_is_cut_off_without_a_tag_gets_room_which_later_runs_remember(run, server):
    server.respond = lambda _, request: Response(THOUGHT, finish="length") if request.limit < 2000 else None
    assert not any(row.text in THOUGHT for row in run(5, recipe="paper").rows)
    run(10, recipe="paper")
    assert len(server.requests) == 11


BARREN = {
    "thinking": lambda request: Response("", finish="length", thinking=request.limit),
    "whole token limit": lambda _: Response(status=400, error={"message": "Could not finish the message."}),
    "empty": lambda _: Response(None),
    "refusal": lambda _: Response(None, message={"refusal": "No."}),
    "flagged": lambda _: Response(status=403, error=FLAGGED),
    "broken reply": lambda _: Response(raw="<html>Welcome</html>"),
    "wrong language": lambda _: Response("We are very afraid of what the coming years will bring for us."),
    "mid-reply": lambda _: Response("Die", finish="error"),
}


@pytest.mark.parametrize("cause", BARREN)
def test_a_model_that_yields_nothing_is_stopped_within_five_requests(run, server, cause):
    server.respond = lambda _, request: BARREN[cause](request)
    result = run({"fear": 500, "joy": 500})
    assert (len(server.requests), result.rows) == (5, [])
    assert all(cause in result.reasons[label] for label in ("fear", "joy"))


def test_a_model_that_only_thought_gets_one_request_in_the_next_run(run, server):
    server.respond = lambda _, request: BARREN["thinking"](request)
    run(100)
    assert run(100).spent.requests == 1
    server.respond = None
    assert run(100).counts == {"fear": 100}


def test_a_model_that_falls_silent_is_stopped_too(run, server):
    server.respond = lambda _, request: Response("") if request.number > 2 else None
    assert "empty" in run(1000, concurrency=1).reasons["fear"]
    assert len(server.requests) == 3 + 5 + 5


def test_a_class_that_is_always_flagged_does_not_stop_the_others(run, server):
    flagged = Response(status=403, error=FLAGGED)
    server.respond = lambda _, request: flagged if 'class is "fear"' in request.prompt else None
    assert run({"fear": 40, "joy": 40}).counts == {"fear": 0, "joy": 40}


@pytest.mark.parametrize(
    ("number", "response"),
    [
        (0, Response(status=403, error=FLAGGED)),
        (0, Response(raw=json.dumps({"error": FLAGGED | {"code": 403}}))),
        (1, Response(status=403)),
        (1, Response(status=400)),
    ],
)
def test_one_refused_prompt_does_not_end_a_run_or_cost_it_the_schema(run, server, number, response):
    server.respond = lambda _, request: response if request.number == number else None
    assert run(60).counts == {"fear": 60}
    assert all("response_format" in request.body for request in server.requests)


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Wait.", "code": 429}},
        {"error": "Rate limit exceeded", "choices": []},
        [{"error": {"status": "RESOURCE_EXHAUSTED"}}],
        {"object": "error", "message": "Wait.", "code": "429"},
    ],
)
def test_a_rate_limit_inside_a_200_is_waited_out(run, server, monkeypatch, body):
    monkeypatch.setattr(rate_limits, "_FIRST_LIMITED_BACKOFF", 0.001)
    server.respond = lambda _, request: Response(raw=json.dumps(body)) if 0 < request.number < 50 else None
    result = run(60)
    assert (result.counts, result.rejected, result.total.reserved) == ({"fear": 60}, {}, 0)


def test_a_rate_limit_that_never_ends_is_given_up(run, server, monkeypatch):
    monkeypatch.setattr(live, "_LONGEST_PAUSE", 0.2)
    server.respond = lambda *_: Response(status=429)
    with pytest.raises(TruegainError, match="kept to this rate limit"):
        run(5)


def test_an_empty_account_inside_a_200_stops_the_run(run, server):
    server.respond = lambda *_: Response(raw=json.dumps({"error": {"type": "insufficient_quota"}}))
    with pytest.raises(TruegainError, match="Add credit"):
        run(100)
    assert len(server.requests) == 1


def test_a_refused_option_is_not_tried_again_by_a_later_run(run, server):
    refusal = Response(status=400, error={"message": "Unsupported value: 'temperature'."})
    server.respond = lambda _, request: refusal if "temperature" in request.body else None
    run(20)
    run(60)
    assert sum("temperature" in request.body for request in server.requests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit.")
def test_a_run_keeps_within_the_256_open_files_that_macos_allows(corpus, server, out, tmp_path):
    write_rows(tmp_path / "corpus.jsonl", corpus.rows)
    server.respond = lambda server, request: Response(
        server.sentences(1)[0], delay=1.5 * (request.number >= 90)
    )
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256));"
        "from truegain.synthgen.cli import app; app()"
    )
    options = f"generate --data corpus.jsonl --label fear --n 400 --recipe paper --base-url {server.url}"
    done = subprocess.run([sys.executable, "-c", code, *options.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 64 < server.most_in_flight <= 128
