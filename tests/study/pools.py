"""A small project whose pool holds what its training rows lack, and an LLM that knows every label."""

import random
from dataclasses import dataclass

from benchmarks.replay_server import Replay, asked
from tests.synthgen.loopback import Loopback, Response
from truegain.core.contract import Row
from truegain.core.corpus import Corpus

_SHARES = {"anger": 6, "no emotion": 6, "hope": 5, "fear": 3}
_CUES_A_CLASS = 16
_SIZES = {"train": 130, "validation": 60, "test": 100, "pool": 400}


@dataclass
class Project:
    corpus: Corpus
    pool: list[Row]
    truth: dict[str, str]

    @classmethod
    def draw(cls, words):
        """One word of a sentence gives its class. The training rows show only half of those words."""
        rng = random.Random(5)
        words = rng.sample(words, len(words))
        cues = {label: [words.pop() for _ in range(_CUES_A_CLASS)] for label in _SHARES}
        rows = []
        for part, size in _SIZES.items():
            for label in rng.choices([*_SHARES], [*_SHARES.values()], k=size):
                cue = rng.choice(cues[label][: _CUES_A_CLASS // 2 if part == "train" else None])
                text = f"{cue} {cue} und {' '.join(rng.sample(words, 4))}."
                rows.append(Row(text=text, label=label, split=None if part == "pool" else part))
        corpus = Corpus.of((row for row in rows if row.split), name="small.jsonl")
        pool = [Row(text=row.text, author_email="anna@example.org") for row in rows if not row.split]
        return cls(corpus, pool, {row.text: row.label for row in rows})

    def texts(self, split):
        return {row.text for row in self.corpus.rows if row.split == split}

    def llm(self, *, shuffle=False, without=(), before=lambda server: None):
        """A server that labels and generates. `before` may return a response in place of the labels."""
        replay = Replay({text: c for text, c in self.truth.items() if text not in without}, shuffle=shuffle)

        def respond(server, request):
            if asked(request.body):
                return before(server) or Response("\n".join(replay.lines(request.body)) or "No answer.")
            return None

        return Loopback(respond)


def labelled(server):
    """The texts of each request for labels."""
    return [texts for each in server.requests if (texts := [text for _, text, _ in asked(each.body)])]
