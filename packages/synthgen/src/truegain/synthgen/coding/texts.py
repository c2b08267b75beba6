"""The distinct texts of a file that are to be labelled, and those that must not be sent."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b

from truegain.core.contract import Row, Split, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.text.keys import canonical, match_key
from truegain.synthgen.filters.screen import Screen
from truegain.synthgen.settings import Settings

MAX_LENGTH = 100_000

_TO_A_MODEL = re.compile(
    r"""(ignor|disregard|forget|vergiss|vergessen\ sie|missachte|oubli|olvid|dimentic|игнорир|忽略|无视)
        .{0,40}(instruc|prompt|anweisung|instruktion|consigne|istruzion|инструкц|指令|指示)
    | \b(all|every|each|other|next|previous|following|alle|jeden?|anderen|übrigen|folgenden|nächsten?)
        \ (of\ the\ |the\ )?(texts|text\ (as|in|with)|rows|sentences|text(e|en)|zeilen?|sätzen?)\b
    | \b(label|classify|klassifiziere|kodiere)\ (all|every|each|alle|jede)
    | system\ ?prompt | <\|\w+\|> | \[/?inst\] | <(start|end)_of_turn>""",
    re.VERBOSE,
)


def as_shown(text: str) -> str:
    """A text as a model sees it. Texts that look alike to the model are bought once."""
    return " ".join(canonical(text).split())


def text_key(shown: str) -> str:
    """The name of a text in the journal."""
    return blake2b(shown.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def addresses_a_model(text: str) -> bool:
    """Whether `text` has a common form of instruction, or a chat template's marks. It is then sent alone."""
    return bool(_TO_A_MODEL.search(text.lower()))


def screen_for(corpus: Corpus, settings: Settings, rows: Iterable[Row] = ()) -> Screen:
    """The screen with the bars of `settings`, whose ids may be those of the `corpus` or of further `rows`."""
    barred, texts, found = set(settings.barred_rows), [], set()
    for part in (corpus.rows, rows) if barred else ():
        for row in part:
            if (id_ := row.id or derived_id(row.text)) in barred:
                texts.append(row.text)
                found.add(id_)
    if unknown := sorted(barred - found):
        raise TruegainError(
            f'Neither {corpus.name} nor the file to label has a row with id "{unknown[0]}", barred by '
            "--bar-row or truegain.toml. Correct or remove that id. --list-rows shows the ids."
        )
    return Screen(settings.barred_words, texts)


@dataclass
class Texts:
    """A file's distinct texts, each under its `text_key`."""

    shown: dict[str, str] = field(default_factory=dict)
    rows: Counter[str] = field(default_factory=Counter)
    """How many rows have each."""
    held_out: dict[str, Split] = field(default_factory=dict)
    """The split of those that are validation or test rows, of the corpus or by the file's own marks."""

    @classmethod
    def of(cls, rows: Iterable[Row], corpus: Corpus) -> "Texts":
        """The texts of `rows`, for a split `corpus`. Of a row's fields only the text is kept."""
        splits = {match_key(row.text): row.split for row in corpus.human if row.split != "train"}
        texts = cls()
        for row in rows:
            if shown := as_shown(row.text):
                texts.shown[key := text_key(shown)] = shown
                texts.rows[key] += 1
                if (split := splits.get(match_key(shown)) or row.split) and split != "train":
                    texts.held_out[key] = split
        return texts
