"""Tokens for each accepted sentence, and speed under a rate limit, beside Curator on one loopback server.

uv venv peer && uv pip install --python peer bespokelabs-curator
python -m benchmarks.synthgen_requests DATA peer/bin/python [--only tokens|limits]

DATA holds widmann/. Curator gets the prompts of the paper's recipe, and is told the server's limits.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.synthgen.loopback import PRICE, Loopback
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.synthgen import Settings, estimate, generate

PEER = Path(__file__).resolve().with_name("synthgen_curator.py")
CHAT_MARKUP = 7
PATIENCE = 35
ROWS = 800
# Each server's options, and whether it states its limits in headers.
SERVERS = {
    "600 requests a minute, bucket of a minute": ({"per_minute": 600, "burst": 60}, True),
    "3,000 requests a minute, bucket of a second": ({"per_minute": 3000}, True),
    "the same, with no limit headers": ({"per_minute": 3000}, False),
    "1,800,000 tokens a minute, bucket of a second": ({"tokens_per_minute": 1_800_000}, True),
    "no limit": ({}, False),
}


def widmann(data: Path) -> Corpus:
    records = pl.read_csv(data / "widmann" / "votes.csv").iter_rows(named=True)
    emotions = ("anger", "fear", "disgust", "sadness", "joy", "enthusiasm", "pride", "hope", "none")
    rows = (Row(text=r["Text"], split=r["split"], votes={e: r[f"h_{e}"] for e in emotions}) for r in records)
    return Corpus.of(rows)


def tokens(data: Path, python: Path) -> None:
    """The server replays a language model's sentences, and gpt-4o's own tokenizer counts."""
    corpus, written = widmann(data), pl.read_ndjson(data / "widmann" / "synthetic.jsonl")["text"].to_list()
    for n in (100, 2000):
        each = {}
        for recipe in ("paper", "diverse"):
            with Loopback() as server, tempfile.TemporaryDirectory() as folder:
                supply = iter(written)
                server.sentences = lambda count, supply=supply: [next(supply) for _ in range(count)]
                job, settings = (
                    (corpus, {"fear": n}, Path(folder, "out.jsonl")),
                    Settings(base_url=server.url, recipe=recipe),
                )
                guess = estimate(*job, settings=settings)
                assert len(generate(*job, settings=settings).rows) == n
            texts = []
            for request in server.requests:
                schema = request.body.get("response_format")
                texts += [request.prompt + (json.dumps(schema) if schema else ""), request.content]
            counts = json.loads(
                subprocess.check_output([python, PEER, "count"], input=json.dumps(texts), text=True)
            )
            prompt, completion = sum(counts[::2]) + CHAT_MARKUP * len(server.requests), sum(counts[1::2])
            cost = prompt * PRICE[0] + completion * PRICE[1]
            each[recipe] = ((prompt + completion) / n, cost)
            print(
                f"{n:,} rows, {recipe}: {len(server.requests):,} requests, "
                f"{each[recipe][0]:.1f} tokens a row, {cost:.3f} USD (--dry-run: {guess.cost:.3f})"
            )
        ratios = [ours / paper for ours, paper in zip(each["diverse"], each["paper"], strict=True)]
        print(f"  diverse takes {ratios[0]:.1%} of paper's tokens and {ratios[1]:.1%} of its cost")


def sustained(server: Loopback, options: dict[str, int]) -> str:
    """The share of the limit that was used, from when the server's bucket was first nearly empty."""
    if not options:
        return ""
    kind = "requests" if "per_minute" in options else "tokens"
    per_second = (options.get("per_minute") or options["tokens_per_minute"]) / 60
    drained = (n for n, (_, needs, held) in enumerate(server.admitted) if held[kind] < 3 * needs[kind])
    steady = server.admitted[next(drained, 0) :]
    if len(steady) < 2:
        return ""
    rate = sum(needs[kind] for _, needs, _ in steady[1:]) / (steady[-1][0] - steady[0][0])
    return f", {rate / per_second:.1%} of the limit, {server.limited:,} refused"


def limits(python: Path, tools: list[str]) -> None:
    """Whole commands, start-up included, against a server that takes a second to answer."""
    with Loopback() as server, tempfile.TemporaryDirectory() as folder:
        settings = Settings(base_url=server.url, recipe="paper")
        generate(Corpus.load(SAMPLE), {"fear": ROWS}, Path(folder, "out.jsonl"), settings=settings)
    prompts = json.dumps([request.prompt for request in server.requests[:ROWS]])
    synthgen = [Path(sys.executable).with_name("synthgen"), "generate", "--emotion", "fear", "--n", str(ROWS)]
    for name, (options, stated) in SERVERS.items():
        told = {
            "max_requests_per_minute": options.get("per_minute", 10**6),
            "max_tokens_per_minute": options.get("tokens_per_minute", 10**10),
        }
        print(name, flush=True)
        for tool in tools if options else [*tools, "diverse"]:
            with Loopback(latency=1.0, **options) as server, tempfile.TemporaryDirectory() as folder:
                server.send_limits = stated
                ours = [*synthgen, "--base-url", server.url, "--recipe", tool]
                command = [python, PEER, "ask", server.url, json.dumps(told)] if tool == "Curator" else ours
                start = time.perf_counter()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    subprocess.run(
                        command,
                        input=prompts,
                        text=True,
                        cwd=folder,
                        capture_output=True,
                        check=True,
                        timeout=PATIENCE,
                    )
                took = time.perf_counter() - start
            ended = f"{took:.1f} s" if took < PATIENCE else f"stopped after {PATIENCE} s"
            print(
                f"  {tool}: {ended}, {len(server.admitted):,} requests answered{sustained(server, options)}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--only", choices=["tokens", "limits"])
    parser.add_argument("--no-peer", action="store_true", help="Time synthgen alone.")
    arguments = parser.parse_args()
    if arguments.only != "limits":
        tokens(arguments.data, arguments.python.absolute())
    if arguments.only != "tokens":
        limits(arguments.python.absolute(), ["paper"] if arguments.no_peer else ["paper", "Curator"])
