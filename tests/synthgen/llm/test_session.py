"""A task that knows nothing of labels or rows, on each route."""

import pytest

from tests.synthgen.loopback import Response
from truegain.synthgen import Settings
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.delivery import deliver
from truegain.synthgen.llm.journal import Journal, Request
from truegain.synthgen.llm.session import Session

WORDS = [f"word{n}" for n in range(12)]


class WordRequest(Request):
    words: list[str]


class Capitalise:
    """Asks for the capitals of four words at a time."""

    def __init__(self, out, settings, route):
        journal = Journal(out, WordRequest)
        self.answers, self.asked = {}, {word for request in journal.awaited() for word in request.words}
        self.session = Session(self, journal, settings, route, useless=())
        for reply in journal.replies.values():
            self.received(journal.requests[reply.id], reply)

    @property
    def done(self):
        return len(self.answers) == len(WORDS)

    def next(self, max_count):
        words = [word for word in WORDS if word not in self.asked | self.answers.keys()][: max_count or 4]
        if not words:
            return None
        model = self.session.models["gpt-4o"]
        request = model.request(" ".join(words), count=len(words), tokens=50, temperature=0, array=None)
        return WordRequest(**dict(request), words=words)

    def sent(self, request):
        self.asked.update(request.words)

    def received(self, request, reply):
        self.asked.difference_update(request.words)
        self.answers |= zip(request.words, read_completion(reply.body).text.split(), strict=True)
        return [None] * request.count

    def failed(self, request, refusal):
        self.asked.difference_update(request.words)


@pytest.mark.parametrize("route", ["live", "batch", "file"])
def test_each_item_is_bought_once_despite_an_error_and_a_small_context(server, out, tmp_path, route):
    def respond(server, request):
        if len(request.prompt.split()) > 2:
            return Response(status=400, error={"message": "The context length is exceeded."})
        return Response(status=500) if request.number == 4 else Response(request.prompt.upper())

    def run(**files):
        task = Capitalise(out, Settings(base_url=server.url), route)
        deliver(task.session, **files)
        return task

    server.respond = respond
    requests, replies = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    for _ in range(5):
        if route == "file":
            run(export=requests)
            replies.write_text(server.answer_file(requests.read_text()))
            requests.write_text("")
        task = run(replies=replies if route == "file" else None)
        server.finish()
    assert task.answers == {word: word.upper() for word in WORDS}
    assert sorted(" ".join(request.content for request in server.requests).lower().split()) == sorted(WORDS)


def test_the_cap_stops_any_task(server, out):
    server.respond = lambda _, request: Response(request.prompt, thinking=40)
    task = Capitalise(out, Settings(base_url=server.url, max_cost=0.0014), "live")
    deliver(task.session)
    assert 0 < len(task.answers) < len(WORDS)
    assert server.billed <= 0.0014
    assert "--max-cost" in task.session.capped
