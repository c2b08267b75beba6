"""A web service that labels texts. It needs no torch.

pip install ./packages/classifier -r examples/service/requirements.txt
MODEL=path/to/model uvicorn --app-dir examples/service --port 8000 app:app
curl localhost:8000/predict --json '{"texts": ["Ich habe Angst vor dem Winter."]}'
"""

import os
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException

from truegain.classifier import Classifier, Prediction

MAX_TEXTS = 1000
MAX_CHARACTERS = 200_000

classifier = Classifier.load(os.environ.get("MODEL", "model"))
app = FastAPI(title="truegain classifier")


# FastAPI runs a plain function in a pool of threads, and they all share the one classifier.
@app.post("/predict")
def predict(texts: Annotated[list[str], Body(embed=True)]) -> list[Prediction]:
    """An answer for each text, in order."""
    if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
        raise HTTPException(
            413, f"Send at most {MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters at once."
        )
    if not all(map(str.strip, texts)):
        raise HTTPException(422, "A text is empty.")
    return classifier.predict(texts)
