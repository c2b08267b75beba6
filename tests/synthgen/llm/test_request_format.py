import json

import pytest

from tests.synthgen.loopback import Response, listing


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
