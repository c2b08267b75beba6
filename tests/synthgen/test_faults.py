"""A whole run against a server that misbehaves, and a run that is killed again and again."""

import json
import random
import sys
from collections import Counter

import pytest
from rapidfuzz import process
from rapidfuzz.distance import Indel

from tests.synthgen.kills import kill_midway
from tests.synthgen.loopback import Response, listing
from truegain.core.text.keys import match_key
from truegain.synthgen import Settings, generate
from truegain.synthgen.cli import app
from truegain.synthgen.llm import rate_limits
from truegain.synthgen.llm.journal import Journal, Request

ENGLISH = "I am deeply afraid that the government will not protect our pensions this winter."
REFUSAL = "Es tut mir leid, aber ich kann bei dieser Anfrage nicht helfen."


class Faults:
    """Every second answer is faulty as a whole, and the others hold unfit sentences among the clean ones."""

    def __init__(self, held_out):
        self.held_out, self.clean, self.served = held_out, [], Counter()

    def __call__(self, server, request):
        fresh = server.sentences(request.count)
        self.clean += fresh
        text = listing(fresh)
        whole = {
            "429": Response(status=429, headers={"retry-after-ms": 20}),
            "500": Response(status=500),
            "stall": Response(text, delay=60),
            "broken content": Response(text.replace('", "', '" "', 3)[:-9]),
            "broken body": Response(raw='{"choices": [{"mess'),
            "empty": Response(""),
            "cut off": Response(text[: len(text) // 2], finish="length"),
            "refusal": Response(REFUSAL),
            "refusal field": Response(None, message={"refusal": "I can't help with that."}),
        }
        if request.number % 2:
            kind = list(whole)[request.number // 2 % len(whole)]
            self.served[kind] += 1
            return whole[kind]
        held_out = server.rng.choice(self.held_out)
        unfit = [
            ENGLISH,
            REFUSAL,
            "Hier sind 40 Sätze, die Angst ausdrücken:",
            "Ich habe gro\\u00dfe Angst vor dem n\\u00e4chsten Winter.",
            fresh[0][:40],
            held_out,
            held_out.upper(),
            f"{server.sentences(1)[0]} {max(server.rng.sample(self.held_out, 5), key=len)}",
        ]
        sentences = [*fresh, *unfit, fresh[0], server.rng.choice(self.clean)]
        return Response(listing(server.rng.sample(sentences, len(sentences))))


def texts_of(path):
    return [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines()]


def test_a_misbehaving_server_yields_exactly_the_rows_asked_for(sample, server, out, command, monkeypatch):
    monkeypatch.setattr(rate_limits, "_MIN_STALL_SECONDS", 0.5)
    held_out = [row.text for row in sample.split().rows if row.split != "train"]
    server.respond = faults = Faults(held_out)
    arguments = ("--emotion", "fear", "--n", 4595, "--base-url", server.url, "--out", out, "--json")
    result = command(app, "generate", *arguments)

    assert result.returncode == 0, result.stderr
    texts = texts_of(out)
    assert len(texts) == len(set(texts)) == 4595
    assert set(texts) <= set(faults.clean)
    keys = [match_key(text) for text in texts]
    near = process.cdist(keys[-1000:], keys, scorer=Indel.normalized_similarity, score_cutoff=0.85)
    assert (near > 0).sum() == 1000
    prompts = "\n".join(request.prompt for request in server.requests)
    assert not [text for text in held_out if text in prompts]
    assert len(faults.served) == 9
    reasons = Counter(
        json.loads(line)["reason"] for line in out.with_name("out.rejects.jsonl").read_bytes().splitlines()
    )
    assert reasons == json.loads(result.stdout)["rejected"]
    expected = {"wrong language", "refusal", "preamble", "escaped letters", "cut off", "copy", "near copy"}
    assert reasons.keys() >= expected | {"empty", "broken reply"}


@pytest.mark.skipif(sys.platform != "linux", reason="It forks, to spare twenty start-ups.")
def test_twenty_kills_cost_only_the_requests_in_flight(corpus, server, out, forkserver):
    settings = Settings(base_url=server.url, concurrency=4, per_request=5)
    server.latency, rng = 0.01, random.Random(0)
    for _ in range(20):
        child = forkserver.Process(
            target=generate, args=(corpus, {"fear": 1000}, out), kwargs={"settings": settings}
        )
        kill_midway(child, server, requests=1 + rng.randrange(7), seconds=rng.uniform(0, 0.03))
    result = generate(corpus, {"fear": 1000}, out, settings=settings)

    assert len(set(texts_of(out))) == len(result.rows) == 1000
    journal = Journal(out, Request)
    assert 0 < len(server.requests) - len(journal.replies) <= len(journal.open) <= 20 * 4
    # Every reply that arrived was used: 200 hold the rows, and a few more stand in for chance repeats.
    assert len(journal.replies) <= 200 + 4
    assert result.total.cost <= server.billed <= result.total.committed


@pytest.mark.parametrize("recipe", ["paper", "diverse"])
def test_the_cap_holds_when_every_request_in_flight_uses_all_its_tokens(run, server, recipe):
    def verbose(server, request):
        text = "\n".join(server.sentences(request.count))
        return Response(text + " " * (4 * request.body["max_tokens"] - len(text.encode())))

    server.respond, server.latency = verbose, 0.6
    cap = {"paper": 0.6, "diverse": 1.5}[recipe]
    result = run(20_000, recipe=recipe, max_cost=cap)
    assert server.most_in_flight >= 16
    assert 0.95 * cap < server.billed <= cap
    assert result.total.cost == pytest.approx(server.billed)
    assert "--max-cost" in result.reasons["fear"]
