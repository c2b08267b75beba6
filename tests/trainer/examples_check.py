"""Both examples against Python's classifier. `.ci/examples` installs what they need and runs this file."""

import json
import os
import re
import subprocess
import unicodedata
from dataclasses import asdict
from pathlib import Path

import pytest
import requests

from truegain.classifier import Classifier

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def texts(sample):
    sentences = [row.text for row in sample.rows[:200]]
    odd = ["", unicodedata.normalize("NFD", "Größte Übel: 5 € für die „EU-Räte“!"), " ".join(sentences[:30])]
    return sentences + odd


@pytest.fixture
def service(exported):
    python = Path(os.environ["SERVICE_ENVIRONMENT"], "bin", "python")
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode
    command = [python, "-m", "uvicorn", "--app-dir", EXAMPLES / "service", "--port", "0", "app:app"]
    environment = os.environ | {"MODEL": str(exported)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            while not (found := re.search(r"running on (http://\S+)", log)):
                line = server.stderr.readline()
                assert line, log
                log += line
            with requests.Session() as session:
                session.trust_env = False
                yield lambda body: session.post(f"{found[1]}/predict", json=body, timeout=30)
        finally:
            server.terminate()


def test_the_service_gives_the_classifiers_answers_and_refuses_bad_requests(service, exported, texts):
    texts = list(filter(None, texts))
    answers = service({"texts": texts}).json()
    for answer, expected in zip(answers, Classifier.load(exported).predict(texts), strict=True):
        assert answer == asdict(expected) | {"probabilities": pytest.approx(expected.probabilities, abs=1e-3)}
    assert service({"texts": "Ein Satz."}).status_code == 422
    assert service({"texts": ["Ja.", " "]}).status_code == 422
    assert service({"texts": ["Ja."] * 1001}).status_code == 413
    assert service({"texts": ["Ein halbes Emoji \ud83d"]}).status_code == 200


@pytest.mark.parametrize("model", ["exported", "multi_label"])
def test_node_gives_pythons_answers(model, texts, request):
    folder = request.getfixturevalue(model)
    printed = subprocess.check_output(
        ["node", EXAMPLES / "node" / "classify.mjs", folder], input="\n".join(texts).encode()
    )
    answers = [json.loads(line) for line in printed.splitlines()]
    expected = Classifier.load(folder).predict(texts)
    assert len({tuple(answer.labels) for answer in expected}) > 2
    assert [answer["labels"] for answer in answers] == [answer.labels for answer in expected]
    for ours, theirs in zip(answers, expected, strict=True):
        assert ours["probabilities"] == pytest.approx(theirs.probabilities, abs=1e-3)
