"""The cap against the server's own bill, in each of the ways that services report it."""

import json

import pytest

from tests.synthgen.loopback import PRICE, Response, listing
from truegain.synthgen import spending
from truegain.synthgen.llm.journal import journal_path


def in_total(prompt, shown, thinking):
    return {"prompt_tokens": prompt, "completion_tokens": shown, "total_tokens": prompt + shown + thinking}


def dollars(prompt, shown, thinking):
    return prompt * PRICE[0] + (shown + thinking) * PRICE[1]


EXACT = {
    "thinking in the total": in_total,
    "thinking beside the output": lambda p, s, t: {
        "prompt_tokens": p,
        "completion_tokens": s,
        "completion_tokens_details": {"reasoning_tokens": t},
    },
    "no output count": lambda p, s, t: {"prompt_tokens": p, "total_tokens": p + s + t},
    "other names": lambda p, s, t: {"input_tokens": p, "output_tokens": s + t},
    "cost alone": lambda *counts: {"cost": dollars(*counts)},
    "cost in ticks": lambda *counts: {"cost_in_usd_ticks": dollars(*counts) * 1e10},
    "cost in parts": lambda *counts: {"cost": {"total_cost": dollars(*counts)}},
    "own key at a router": lambda *counts: {
        "cost": 0.05 * dollars(*counts),
        "is_byok": True,
        "cost_details": {"upstream_inference_cost": 0.95 * dollars(*counts)},
    },
}
VAGUE = {
    "none": lambda *_: None,
    "zeros": lambda *_: in_total(0, 0, 0),
    "total alone": lambda *counts: {"total_tokens": sum(counts)},
    "prompt alone": lambda p, *_: {"prompt_tokens": p},
    "output as zero": lambda p, *_: in_total(p, 0, 0),
    "nonsense": lambda *_: {"prompt_tokens": "many", "completion_tokens": -1},
}


def thinker(usage, thinking):
    """A model that writes three sentences, and thinks for `thinking(request)` tokens."""
    return lambda server, request: Response(
        listing(server.sentences(3)), thinking=thinking(request), usage=usage, delay=0.02
    )


@pytest.mark.parametrize("form", [*EXACT, *VAGUE])
def test_the_cap_holds_however_usage_is_reported(run, server, form):
    server.respond = thinker((EXACT | VAGUE)[form], lambda request: request.limit - 120)
    result = run(3000, max_cost=0.15)
    assert 0.05 < server.billed <= result.total.committed + 1e-9
    assert server.billed <= 0.15
    if form in EXACT:
        assert result.total.cost == pytest.approx(server.billed)


def test_the_cap_holds_in_flight_when_thinking_is_billed_beyond_the_limit(run, server):
    server.respond = thinker(in_total, lambda _: server.rng.randrange(3000, 5000))
    run(3000, recipe="paper", max_cost=1)
    assert server.most_in_flight > 2
    assert 0.8 < server.billed <= 1
    assert run(3000, recipe="paper", max_cost=1).spent.requests == 0


@pytest.mark.parametrize("price", [(0, 0), (0.1, 0.4)])
def test_a_stated_cost_overrules_a_price_that_is_too_low(run, server, price):
    server.respond = thinker(lambda *counts: in_total(*counts) | {"cost": dollars(*counts)}, lambda _: 600)
    result = run(3000, price=price, max_cost=0.2)
    assert 0.1 < result.total.cost == pytest.approx(server.billed)
    assert server.billed <= 0.2


def test_an_unknown_price_is_bounded_by_a_dear_models(run, server, capsys):
    total = run(1000, models=("house-model",), max_cost=0.5).total
    assert "--price 0 0 if it is free" in capsys.readouterr().err
    assert 0.3 < (15 * server.prompt_tokens + 75 * server.completion_tokens) / 1e6 <= 0.5
    assert (total.cost, total.unpriced_tokens) == (0, server.prompt_tokens + server.completion_tokens)


def test_an_error_in_mid_reply_is_paid_for_and_gives_no_row(run, server):
    partial = "Die Regierung gefährdet seit Jahren unsere Renten."
    answers = {
        1: Response(partial, finish="error"),
        2: Response(partial, finish="error", usage=lambda *_: None),
    }
    server.respond = lambda _, request: answers.get(request.number)
    result = run(60)
    assert partial not in [row.text for row in result.rows]
    assert result.total.cost < server.billed < result.total.committed


def test_thinking_that_an_older_journal_left_uncounted_is_counted(run, server, out):
    server.respond = thinker(in_total, lambda _: 100)
    rows = run(3).rows
    events = [json.loads(line) for line in journal_path(out).read_text(encoding="utf-8").splitlines()]
    for event in events:
        for newer in ("base_url", "headroom", "model", *(["price"] if event["event"] == "reply" else [])):
            event.pop(newer, None)
        if event["event"] == "reply":
            event["usage"] = {"prompt": 1, "completion": 1, "cache_read": 0, "cache_write": 0}
    journal_path(out).write_text("".join(json.dumps(event) + "\n" for event in events))
    out.unlink()
    assert (run(3).rows, len(server.requests)) == (rows, 1)
    assert spending(out).cost == pytest.approx(server.billed)
