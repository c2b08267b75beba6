"""synthgen's pacer against the retries of OpenAI's SDK in a thread pool, under a rate limit.

python -m benchmarks.synthgen_pacer
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import openai

from tests.synthgen.loopback import Loopback
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.synthgen import Settings, generate

REQUESTS = 400


def paced(url: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(base_url=url, recipe="paper")
        generate(Corpus.load(SAMPLE), {"fear": REQUESTS}, Path(folder, "out.jsonl"), settings=settings)


def retried(url: str, threads: int) -> None:
    client = openai.OpenAI(api_key="none", base_url=url, max_retries=10_000)
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Write."}], "max_tokens": 100}
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: client.chat.completions.create(**request), range(REQUESTS)))


if __name__ == "__main__":
    senders = {"pacer": paced} | {f"SDK, {n} threads": partial(retried, threads=n) for n in (256, 32)}
    for name, send in senders.items():
        with Loopback(latency=1.0, per_minute=3000) as server:
            send(server.url)
            seconds = time.monotonic() - server.admitted[0][0]
        print(f"{name}: {seconds:.1f} s from the first request, {server.limited:,} refused with 429")
