"""A real model behind a real OpenAI-compatible server. The first run downloads the model, 270 MB."""

import os
import socket
import subprocess
import time

import pytest
from huggingface_hub import snapshot_download

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.synthgen import Settings, generate
from truegain.synthgen.llm.journal import Journal, Request

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FEARS = [
    "I am terrified that the river will flood our street again.",
    "What if the factory closes before my mortgage is paid?",
    "My hands shake whenever the phone rings late at night.",
    "We dread the winter, because we cannot afford to heat the house.",
    "Nobody here dares to walk home alone after dark.",
    "It frightens me how quickly the fire is moving towards the village.",
]


@pytest.fixture
def served(scripts, tmp_path):
    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = tmp_path / "server.log"
    command = [scripts / "transformers", "serve", folder, "--host", "127.0.0.1", "--port", str(port)]
    # One thread: on a busy machine, several spend their time waiting for each other.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while not listening(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield {"base_url": f"http://127.0.0.1:{port}", "models": (folder,)}
        finally:
            server.kill()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_small_model_that_ignores_the_schema_still_yields_rows(served, out, tmp_path):
    # The built-in prompt is more than a model of this size can follow.
    # The server decodes greedily, so the prompt must vary. It takes the last word of its first example.
    prompt = "Write one short sentence about your {{ label }} of the {{ examples[0].split()[-1][:-2] }}."
    (tmp_path / "diverse.j2").write_text(prompt)
    settings = Settings(**served, templates=tmp_path, per_request=2, concurrency=1)
    corpus = Corpus.of(Row(text=text, label="fear") for text in FEARS)
    result = generate(corpus, {"fear": 2}, out, settings=settings)
    assert result.counts == {"fear": 2}, result
    replies = Journal(out, Request).replies
    for row in result.rows:
        assert row.text not in FEARS
        assert max(row.text.split(), key=len).strip("\"'.,") in replies[row.provenance.request].body
    assert result.spent.unpriced_tokens == result.spent.prompt_tokens + result.spent.completion_tokens > 100
