"""The peer's side of synthgen_requests.py, which runs this file in an environment that has Curator.

It reads a JSON list of texts from stdin. `count` prints their gpt-4o tokens; `ask URL` sends them as prompts.
"""

import importlib.util
import json
import os
import sys
from pathlib import Path

# No telemetry and no downloads: litellm, which Curator needs, carries the price list and the vocabularies.
_LITELLM = Path(importlib.util.find_spec("litellm").origin).parent
os.environ |= {
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "TIKTOKEN_CACHE_DIR": str(_LITELLM / "litellm_core_utils" / "tokenizers"),
    "HF_HUB_OFFLINE": "1",
}


def count(texts: list[str]) -> None:
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")
    print(json.dumps([len(encoding.encode(text)) for text in texts]))


def ask(prompts: list[str], url: str, limits: str) -> None:
    from bespokelabs import curator

    backend = {"base_url": url, "api_key": "none", "require_all_responses": False, **json.loads(limits)}
    generation = {"temperature": 0.6, "max_tokens": 200}
    model = curator.LLM("gpt-4o", backend="openai", backend_params=backend, generation_params=generation)
    model(prompts, working_dir="curator")


if __name__ == "__main__":
    {"count": count, "ask": ask}[sys.argv[1]](json.load(sys.stdin), *sys.argv[2:])
