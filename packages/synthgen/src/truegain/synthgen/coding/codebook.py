"""The codebook: the part of a labelling prompt that is the same in every request, and is therefore cached."""

import statistics
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.text.keys import canonical
from truegain.core.votes import Sentence
from truegain.synthgen.coding.answers import AnswerFormat
from truegain.synthgen.coding.examples import choose_examples, excerpt
from truegain.synthgen.coding.tags import Tag, tagged_lines
from truegain.synthgen.filters.screen import Screen
from truegain.synthgen.prompts.rendering import Templates, language_name, quoted
from truegain.synthgen.settings import Settings
from truegain.synthgen.text.tokens import likely_tokens

_FEWEST_VOTES, _MOST_VOTES = 5, 10
# Tokens of a number, a key word, a colon and a line break; and of a score and its separator.
_TAG_TOKENS, _SCORE_TOKENS = 4.3, 2.5
_NAMES_WITHOUT_VOTES = 1.3


class Codebook:
    """The classes and examples of `corpus`, and the form of the answers."""

    def __init__(self, corpus: Corpus, screen: Screen, settings: Settings) -> None:
        if corpus.kind == "unlabelled":
            raise TruegainError(f"{corpus.name} has no labels. Give --data a corpus that people have coded.")
        for label in corpus.label_set.labels:
            screen.require_class(label.name, label.description)
        self.corpus = corpus = corpus.split(need_validation=True)
        self.format = AnswerFormat(corpus.kind, tuple(corpus.label_set.names))
        self.examples = choose_examples(corpus, screen, settings)
        self._templates = Templates(settings.templates)
        cast = statistics.median([sum(example.votes.values()) for example in self.examples] or [0])
        self._votes = min(_MOST_VOTES, max(_FEWEST_VOTES, round(cast)))
        self.instructions = self._templates.render(
            "label",
            kind=corpus.kind,
            language=language_name(corpus.language),
            domain=corpus.label_set.domain,
            classes=[
                {"name": self.format.names[label.name], "description": " ".join(label.description.split())}
                for label in corpus.label_set.labels
            ],
            examples=[
                {"text": quoted(excerpt(canonical(example.row.text))), "answer": self._answer(example)}
                for example in self.examples
            ],
            votes=self._votes,
            none=self.format.none,
            form=self.format.form,
        )
        asked = [self.instructions, self.prompt(["a", "b"], [Tag(100, "a"), Tag(101, "b")]), self.format]
        self.fingerprint = blake2b(ascii(asked).encode(), digest_size=8).hexdigest()
        """Answers are comparable only if they were given under the same fingerprint."""

    def prompt(self, texts: Sequence[str], tags: Sequence[Tag]) -> str:
        """The part of a request that follows the `instructions`."""
        lines = tagged_lines(texts, tags)
        prompt = self._templates.render("label_texts", texts=lines, count=len(texts))
        if lines not in prompt:
            raise TruegainError("label_texts.j2 does not show the texts as they are. Add {{ texts }} to it.")
        return prompt

    @property
    def answer_tokens(self) -> float:
        """The tokens that one answer is likely to have, going by the examples."""
        named = [label for example in self.examples for label in example.votes] or self.format.labels
        each = statistics.fmean(max(1, likely_tokens(self.format.names[label])) for label in named)
        names = len(named) / len(self.examples) if self.examples else 1
        names *= 1 if self.corpus.kind == "votes" else _NAMES_WITHOUT_VOTES
        return _TAG_TOKENS + max(1, names) * (each + _SCORE_TOKENS)

    def _answer(self, example: Sentence) -> str:
        if self.corpus.kind != "votes":
            labels = example.labels if self.corpus.kind == "multi" else [str(example.label)]
            return self.format.write(dict.fromkeys(labels))
        # The votes are shared out by largest remainder.
        exact = {label: self._votes * n / sum(example.votes.values()) for label, n in example.votes.items()}
        votes = Counter({label: int(share) for label, share in exact.items()})
        votes.update(sorted(exact, key=lambda label: -(exact[label] % 1))[: self._votes - votes.total()])
        return self.format.write(dict((+votes).most_common()))
