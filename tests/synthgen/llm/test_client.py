import pytest

from tests.synthgen.loopback import Loopback, Response
from truegain.core.errors import TruegainError
from truegain.synthgen import Settings, generate
from truegain.synthgen.llm.client import OPENAI_URL, Client
from truegain.synthgen.llm.request_format import RequestFormat

KEY = "sk-test-0123456789abcdef"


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
    openai = Client(Settings())
    assert (openai.url, openai.key_name) == (OPENAI_URL, "OPENAI_API_KEY")
    assert Client(Settings(base_url="https://api.openai.com.example/v1")).key_name is None
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://unit.openai.azure.example/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    azure = Client(Settings())
    assert (azure.url, azure.key_name) == (
        "https://unit.openai.azure.example/openai/v1",
        "AZURE_OPENAI_API_KEY",
    )
    body = RequestFormat(azure, live=True).body(
        "deployment", "Write.", 5, tokens=9, temperature=1, array=("a", {})
    )
    assert body["max_completion_tokens"] == 9
    assert "minItems" not in str(body["response_format"])
    for wrong in ("localhost:8000", "http://user:secret@localhost/v1", "http://localhost:port"):
        with pytest.raises(TruegainError, match="must look like"):
            Client(Settings(base_url=wrong))


def test_azures_key_goes_to_azures_endpoint(corpus, server, out, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.replace("/v1", "/openai/v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    generate(corpus, {"fear": 1}, out, settings=Settings(base_url=server.url.replace("/v1", "/openai/v1")))
    assert server.headers_seen[0]["authorization"] == f"Bearer {KEY}"
