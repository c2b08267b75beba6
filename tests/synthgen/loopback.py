"""A stand-in for OpenAI's chat and Batch APIs on the loopback interface.

with Loopback() as server:
    generate(corpus, {"fear": 50}, out, settings=Settings(base_url=server.url))
"""

import json
import math
import random
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.replay_server import asked

PRICE = (2.5e-6, 10e-6)
"""gpt-4o's, in USD a token."""

_WORDS = """
Regierung Koalition Opposition Gemeinde Verwaltung Ministerin Kommission Behörde Fraktion Stadt Gewerkschaft
Industrie Landesbank Polizei Kammer Partei Bahn Aufsicht Stiftung Mehrheit Kanzlerin Kirche

gefährdet verschleppt bedroht ruiniert vergisst opfert bremst verteuert übersieht blockiert schwächt
verspielt belastet zerredet kürzt verhindert riskiert vernachlässigt unterschätzt verdrängt

seit_Jahren schon_wieder im_Winter ohne_Not jeden_Tag bis_heute ganz_offen nach_der_Wahl auf_Dauer
aus_Bequemlichkeit trotz_aller_Warnungen mit_Absicht immer_öfter in_aller_Stille am_Ende

Renten Schul Wohnungs Klima Pflege Verkehrs Energie Steuer Hochwasser Bildungs Gesundheits Forschungs Kultur
Wald Hafen Grenz Familien Jugend Arbeits Wasser Sport Agrar Daten Netz Lärm Küsten Handels

reform förderung planung versorgung politik beratung sicherung offensive strategie kontrolle finanzierung
initiative abgabe prüfung hilfe ordnung debatte wende

Rentner Kinder Mieter Landwirte Pendler Schüler Handwerker Patienten Studierende Eltern Anwohner
Beschäftigte Fischer Händler Lehrkräfte Azubis Sparer Vereine Betriebe Alleinerziehende
"""
_SUBJECTS, _VERBS, _TIMES, _HEADS, _TAILS, _PEOPLE = (
    [word.replace("_", " ") for word in kind.split()] for kind in _WORDS.split("\n\n")
)


def german(rng):
    """One of some ten billion sentences, few of which are near copies of each other."""
    first, second = (rng.choice(_HEADS) + rng.choice(_TAILS) for _ in range(2))
    subject, verb, when, people = map(rng.choice, (_SUBJECTS, _VERBS, _TIMES, _PEOPLE))
    return rng.choice(
        [
            f"Die {subject} {verb} {when} die {first}, und viele {people} warten auf die {second}.",
            f"Ohne {second} für {people} {verb} die {subject} {when} unsere {first}.",
            f"Warum {verb} die {subject} {when} die {first}, wenn {people} die {second} brauchen?",
            f"Unsere {people} sehen, wie die {subject} neben der {second} {when} die {first} {verb}!",
        ]
    )


def tokens(text):
    return math.ceil(len(text.encode()) / 4)


@dataclass
class Request:
    body: dict
    headers: dict
    number: int
    content: str = ""
    """What it was answered."""

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def limit(self):
        return self.body.get("max_tokens") or self.body["max_completion_tokens"]

    @property
    def count(self):
        """The sentences that the prompt asks for."""
        asked = re.search(r"Write (\d+) |in (\d+) clearly", self.prompt)
        return int(asked[1] or asked[2]) if asked else 1


@dataclass
class Response:
    """A completion with this content; or with another status, an error whose fields are `error`."""

    content: str | None = None
    finish: str = "stop"
    message: dict = field(default_factory=dict)
    status: int = 200
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    raw: str | None = None
    delay: float = 0.0
    thinking: int = 0
    """Output tokens that are billed beside the content's."""
    usage: Callable[[int, int, int], dict] | None = None
    """Writes the usage from the tokens of the prompt, the content and the thinking."""
    model: str | None = None


def listing(sentences):
    return json.dumps({"sentences": sentences}, ensure_ascii=False)


def _openai_usage(prompt, shown, thinking):
    return {
        "prompt_tokens": prompt,
        "completion_tokens": shown + thinking,
        "total_tokens": prompt + shown + thinking,
        "completion_tokens_details": {"reasoning_tokens": thinking},
    }


class Loopback:
    """`respond(server, request)` may return a Response in place of the usual one, or None.

    `per_minute` and `tokens_per_minute` are token buckets that hold `burst` seconds' worth.
    """

    def __init__(
        self, respond=None, *, latency=0.0, per_minute=None, tokens_per_minute=None, burst=1.0, seed=0
    ):
        self.respond, self.latency, self.burst = respond, latency, burst
        self.rng = random.Random(seed)
        self.requests, self.headers_seen = [], []
        self.admitted = []
        """When each request passed the limits, what it took of each, and what their buckets held."""
        self.prompt_tokens = self.completion_tokens = self.limited = self.in_flight = self.most_in_flight = 0
        self.files, self.batches = {}, {}
        self.send_limits = self.has_batches = True
        self.queue_limit = math.inf
        """The prompt tokens that running batches may hold. A batch beyond it fails."""
        limits = {"requests": per_minute, "tokens": tokens_per_minute}
        self._limits = {kind: limit for kind, limit in limits.items() if limit}
        self._levels = {kind: limit / 60 * burst for kind, limit in self._limits.items()}
        self._filled_at = time.monotonic()
        self._lock = threading.RLock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def billed(self):
        return self.prompt_tokens * PRICE[0] + self.completion_tokens * PRICE[1]

    def sentences(self, count):
        return [german(self.rng) for _ in range(count)]

    def chat(self, body, headers):
        """The status, headers and text of the answer to a chat request. It is billed on arrival."""
        with self._lock:
            request = Request(body, headers, len(self.requests))
            self.requests.append(request)
            allowed, limits = self._admit(request)
            if not allowed:
                self.limited += 1
                error = {"message": "Rate limit reached.", "code": "rate_limit_exceeded"}
                return 429, limits, json.dumps({"error": error})
            response = (self.respond and self.respond(self, request)) or self._usual(request)
            text, request.content = self._text(request, response), response.content or ""
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        self._closing.wait(self.latency + response.delay)
        with self._lock:
            self.in_flight -= 1
        return response.status, limits | response.headers, text

    def finish(self, status="completed", share=1.0):
        """End every running batch, with replies to this share of its requests."""
        for batch in self.batches.values():
            if batch["status"] in ("in_progress", "cancelling"):
                lines = self.files[batch["input_file_id"]].splitlines()
                answers = self.answer_file("\n".join(lines[: int(share * len(lines))]))
                batch.update(status=status, output_file_id=self.store(answers) if answers else None)

    def start_batch(self, fields):
        name = f"batch-{len(self.batches)}"
        batch = self.batches[name] = {"id": name, "status": "in_progress", **fields}
        running = [b["input_file_id"] for b in self.batches.values() if b["status"] == "in_progress"]
        bodies = [json.loads(line)["body"] for file in running for line in self.files[file].splitlines()]
        if sum(tokens(Request(body, {}, 0).prompt) for body in bodies) > self.queue_limit:
            message = f"Enqueued token limit reached. Limit: {self.queue_limit:,} enqueued tokens."
            batch.update(
                status="failed", errors={"data": [{"code": "token_limit_exceeded", "message": message}]}
            )
        return batch

    def answer_file(self, requests):
        """The Batch API's output for a file of requests, in reverse order."""
        lines = []
        for line in map(json.loads, reversed(requests.splitlines())):
            status, _, text = self.chat(line["body"], {})
            response = {"status_code": status, "body": json.loads(text)}
            lines.append(json.dumps({"custom_id": line["custom_id"], "response": response, "error": None}))
        return "".join(line + "\n" for line in lines)

    def store(self, text):
        name = f"file-{len(self.files)}"
        self.files[name] = text
        return name

    def _usual(self, request):
        if texts := asked(request.body):
            names = re.findall(r"^- ([^:\n]+)", request.body["messages"][0]["content"], re.MULTILINE)
            return Response("\n".join(f"{n} {word}: {self.rng.choice(names)} 60" for n, _, word in texts))
        sentences = self.sentences(request.count)
        return Response(listing(sentences) if "JSON" in request.prompt else "\n".join(sentences))

    def _text(self, request, response):
        if response.status != 200:
            return response.raw or json.dumps({"error": {"message": "It failed.", **response.error}})
        schema = json.dumps(request.body["response_format"]) if "response_format" in request.body else ""
        prompt, completion = tokens(request.prompt + schema) + 7, tokens(response.content or "")
        self.prompt_tokens += prompt
        self.completion_tokens += completion + response.thinking
        message = {"role": "assistant", "content": response.content, **response.message}
        usage = (response.usage or _openai_usage)(prompt, completion, response.thinking)
        return response.raw or json.dumps(
            {
                "id": f"chatcmpl-{request.number}",
                "object": "chat.completion",
                "created": 0,
                "model": response.model or request.body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": response.finish}],
                "usage": usage,
            }
        )

    def _admit(self, request):
        now, body = time.monotonic(), request.body
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or 0
        needs = {"requests": 1, "tokens": tokens(request.prompt) + cap}
        for kind, limit in self._limits.items():
            refilled = self._levels[kind] + (now - self._filled_at) * limit / 60
            self._levels[kind] = min(limit / 60 * self.burst, refilled)
        self._filled_at = now
        wait = max(
            [(needs[k] - self._levels[k]) * 60 / limit for k, limit in self._limits.items()], default=0
        )
        headers = {"retry-after-ms": f"{wait * 1000:.0f}"} if wait > 0 else {}
        if wait <= 0:
            self.admitted.append((now, needs, dict(self._levels)))
        for kind, limit in self._limits.items():
            self._levels[kind] -= needs[kind] if wait <= 0 else 0
            if self.send_limits:
                refill = self.burst - self._levels[kind] * 60 / limit
                headers[f"x-ratelimit-limit-{kind}"] = str(limit)
                headers[f"x-ratelimit-remaining-{kind}"] = str(int(self._levels[kind]))
                headers[f"x-ratelimit-reset-{kind}"] = f"{refill * 1000:.0f}ms"
        return wait <= 0, headers


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        """Clients get killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        loopback, data = self.server.loopback, self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        loopback.headers_seen.append(headers)
        match self.path.strip("/").split("/"):
            case [*_, "v1", "chat", "completions"]:
                self._send(*loopback.chat(json.loads(data), headers))
            case ["v1", "files"]:
                form = message_from_bytes(f"content-type: {headers['content-type']}\n\n".encode() + data)
                (upload,) = (part for part in form.get_payload() if part.get_filename())
                self._json({"id": loopback.store(upload.get_payload(decode=True).decode())})
            case ["v1", "batches"] if loopback.has_batches:
                self._json(loopback.start_batch(json.loads(data)))
            case ["v1", "batches", name, "cancel"]:
                loopback.batches[name]["status"] = "cancelling"
                self._json(loopback.batches[name])
            case _:
                self._send(404, {}, "Not Found")

    def do_GET(self):
        loopback = self.server.loopback
        match self.path.partition("?")[0].strip("/").split("/"):
            case ["v1", "batches"] if loopback.has_batches:
                self._json({"data": list(loopback.batches.values()), "has_more": False})
            case ["v1", "batches", name] if name in loopback.batches:
                self._json(loopback.batches[name])
            case ["v1", "files", name, "content"] if name in loopback.files:
                self._send(200, {}, loopback.files[name])
            case _:
                self._send(404, {}, "Not Found")

    def _json(self, data):
        self._send(200, {}, json.dumps(data))

    def _send(self, status, headers, text):
        data = text.encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
