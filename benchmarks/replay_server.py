"""A loopback server that answers `synthgen label` with recorded answers, and bills as gpt-4o would.

    python -m benchmarks.replay_server DATA_FOLDER [--port 8000] [--shuffle]

The folder holds model_answers.jsonl, whose lines have a `text` and an `answer`: votes, or a list of labels,
each of which is given as certain. A text without a recorded answer is skipped. Tokens are counted with
gpt-4o's vocabulary. As at OpenAI, a prefix that was seen is cached from 1,024 tokens on, in steps of 128.
GET /v1/bill gives the totals.
"""

import argparse
import json
import random
import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Recorded = Mapping[str, float] | Sequence[str] | str

USD_A_MILLION = {"fresh": 2.5, "cached": 1.25, "completion": 10.0}
_LINE = re.compile(r'^(\d+) (".*") (\S+)$', re.MULTILINE)
_CACHE_FROM, _CACHE_STEP = 1024, 128
_MESSAGE_MARKUP, _REPLY_MARKUP = [0] * 4, [0] * 3


@cache
def _encoding() -> Any:
    import bpe_openai

    return bpe_openai.get_encoding("o200k_base")


def tokens(text: str) -> list[int]:
    return list(_encoding().encode(text, disallowed_special=()))


def asked(body: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The number, the text and the key word of each text in a request."""
    lines = _LINE.findall(body["messages"][-1]["content"])
    return [(number, json.loads(text), word) for number, text, word in lines]


def _shown(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Replay:
    """Answers chat requests from `answers`, by text. With `shuffle`, each text gets another's answer."""

    def __init__(self, answers: Mapping[str, Recorded], *, shuffle: bool = False, seed: int = 0) -> None:
        given = list(answers.values())
        if shuffle:
            random.Random(seed).shuffle(given)
        self.answers = dict(zip(map(_shown, answers), given, strict=True))
        self.billed: Counter[str] = Counter()
        self._prefixes: set[int] = set()
        self._lock = threading.Lock()

    @classmethod
    def load(cls, *folders: Path, shuffle: bool = False) -> "Replay":
        lines = (line for f in folders for line in (f / "model_answers.jsonl").read_bytes().splitlines())
        return cls({each["text"]: each["answer"] for each in map(json.loads, lines)}, shuffle=shuffle)

    @property
    def cost(self) -> float:
        """USD so far, at gpt-4o's list price."""
        return sum(self.billed[kind] * rate for kind, rate in USD_A_MILLION.items()) / 1e6

    def lines(self, body: Mapping[str, Any]) -> list[str]:
        """The lines of the reply to a request."""
        known = [
            (number, word, self.answers[text]) for number, text, word in asked(body) if text in self.answers
        ]
        return [f"{number} {word}: {_written(answer)}" for number, word, answer in known]

    def __call__(self, body: Mapping[str, Any]) -> dict[str, Any]:
        reply = tokens("\n".join(self.lines(body)) or "No answer was recorded for this.")
        limit = body.get("max_completion_tokens") or body.get("max_tokens") or len(reply)
        prompt = [t for message in body["messages"] for t in _MESSAGE_MARKUP + tokens(message["content"])]
        prompt += _REPLY_MARKUP
        ends = range(_CACHE_FROM, len(prompt) + 1, _CACHE_STEP)
        prefixes = {hash((body["model"], *prompt[:end])): end for end in ends}
        written = min(len(reply), limit)
        with self._lock:
            cached = max((end for prefix, end in prefixes.items() if prefix in self._prefixes), default=0)
            self._prefixes.update(prefixes)
            self.billed.update(requests=1, fresh=len(prompt) - cached, cached=cached, completion=written)
        message = {"role": "assistant", "content": _encoding().decode(reply[:limit])}
        return {
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"message": message, "finish_reason": "length" if len(reply) > limit else "stop"}],
            "usage": {
                "prompt_tokens": len(prompt),
                "completion_tokens": written,
                "total_tokens": len(prompt) + written,
                "prompt_tokens_details": {"cached_tokens": cached},
            },
        }


def _written(answer: Recorded) -> str:
    if not isinstance(answer, Mapping):
        answer = dict.fromkeys([answer] if isinstance(answer, str) else answer, 100)
    return "; ".join(f"{label} {score:g}" for label, score in answer.items()) or "none"


@contextmanager
def serve(replay: Replay, port: int = 0) -> Iterator[str]:
    """Serve `replay` on the loopback interface, and yield its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self._send("/chat/completions", lambda: replay(json.loads(body)))

        def do_GET(self) -> None:
            self._send("/bill", lambda: {**replay.billed, "usd": replay.cost})

        def _send(self, path: str, answer: Callable[[], object]) -> None:
            found = self.path.endswith(path)
            data = json.dumps(answer() if found else {"error": {"message": "No such address."}}).encode()
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="Folders with a model_answers.jsonl.")
    parser.add_argument("--port", type=int, default=0, help="Default: any free one.")
    parser.add_argument("--shuffle", action="store_true", help="Give each text another text's answer.")
    options = parser.parse_args()
    with serve(Replay.load(*options.folders, shuffle=options.shuffle), options.port) as url:
        print(url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
