import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.marks import KINDS, find_marks, match_held_out, match_marks
from truegain.core.votes import Sentence


def sentences(texts, label="fear"):
    target = {"labels": label} if isinstance(label, list) else {"label": label}
    rows = [Row(text=text, **target) for text in texts]
    return [Sentence(row.text, [row], row.counts) for row in rows]


def share(texts, kind):
    return sum(any(mark.kind == kind for mark in find_marks(text)) for text in texts) / len(texts)


def plain(count):
    return [f"Das ist Satz Nummer {number}." for number in range(count)]


@pytest.mark.parametrize(
    ("kind", "marks"),
    [
        ("mentions", ["@anna_b", "@USER", "<user>", "[USERNAME]", "u/anna", "@张三"]),
        ("hashtags", ["#Grüne", "#2wei", "#天气#", "#भारत"]),
        ("links", ["https://example.org/a?b=1#c", "www.example.org", "URL", "HTTPURL", "<url>", "[LINK]"]),
        ("emoji", ["😀", "😂😂", "❤", "❤\ufe0f", "🇩🇪", "🤷\U0001f3fd\u200d♀\ufe0f", ":-)", ":(", "<3", "xD"]),
        ("placeholders", ["|LBR|", "|lbr|", "[NAME]", "<number>"]),
    ],
)
def test_each_kind_is_found_whole(kind, marks):
    for mark in marks:
        assert [found[:3] for found in find_marks(f"Na {mark}, gut")] == [(kind, "inside", mark)]


@pytest.mark.parametrize(
    "text",
    [
        "Schreib an anna@example.org.",
        "C# ist #1 © 2020™",
        "Um 12:30 (siehe: a) gilt x<3y",
        "Der Sender RT lügt.",
    ],
)
def test_ordinary_text_has_no_mark(text):
    assert find_marks(text) == []


def test_places_are_told_by_the_words_around():
    found = find_marks("RT @anna: so #müde heute! 😴 URL")
    assert [mark.place for mark in found] == ["start", "start", "inside", "end", "end"]


def test_missing_marks_are_added_where_and_as_often_as_human_text_has_them():
    human = sentences(["@USER @USER so nicht"] * 30 + ["Na |LBR| gut URL"] * 20 + ["Ach was"] * 50)
    texts = match_marks(sentences(plain(1000)), human)
    assert sum(text.startswith("@USER @USER Das") for text in texts) == pytest.approx(300, abs=10)
    assert sum("|LBR|" in text and text.endswith(". URL") for text in texts) == pytest.approx(200, abs=10)
    assert sum(text == before for text, before in zip(texts, plain(1000), strict=True)) > 480


def test_surplus_marks_are_removed_and_a_hashtag_in_a_sentence_stays_a_word():
    generated = sentences(["@tom Ich bin so #müde heute! 😴 #montag #kaffee", "😴 #müde"])
    assert match_marks(generated, sentences(plain(9))) == ["Ich bin so müde heute!", "😴 #müde"]


def test_a_removed_mark_leaves_no_gap_before_punctuation():
    generated = sentences(["Frag @tom @eva, ob es geht", "Danke, @tom! Bis bald"])
    assert match_marks(generated, sentences(plain(9))) == ["Frag, ob es geht", "Danke! Bis bald"]


def test_a_mark_takes_the_form_of_the_corpus_and_a_hashtag_keeps_its_word():
    generated = sentences(["Frag @tom_k doch https://example.org #ratlos"])
    human = sentences(["Sag @USER das URL #egal"] * 5)
    assert match_marks(generated, human) == ["Frag @USER doch URL #ratlos"]


@pytest.mark.parametrize("as_target", [str, lambda label: [label]])
def test_what_marks_say_about_a_class_is_kept(as_target):
    human = sentences(["Kauf das URL"] * 90 + ["Kauf"] * 10, as_target("spam"))
    human += sentences(["Lies das URL"] * 10 + ["Hallo"] * 190, as_target("chat"))
    generated = [
        each for label in ("spam", "chat", "new") for each in sentences(plain(500), as_target(label))
    ]
    texts = match_marks(generated, human)
    shares = [share(texts[start : start + 500], "links") for start in (0, 500, 1000)]
    # A class without human rows gets the marks of the whole corpus.
    assert shares == [
        pytest.approx(0.9, abs=0.04),
        pytest.approx(0.05, abs=0.02),
        pytest.approx(1 / 3, abs=0.06),
    ]


def test_the_handles_of_a_few_rare_rows_are_not_multiplied():
    human = sentences([f"@selten{n} Angst" for n in range(4)]) + sentences(
        [f"@oft{n} Hallo" for n in range(400)], "none"
    )
    handles = Counter(text.split()[0] for text in match_marks(sentences(plain(400)), human))
    assert max(handles.values()) < 10


def test_texts_stay_as_they_are_where_no_side_has_marks_or_both_have_the_same():
    spaced = ["  Zwei  Leerzeichen. ", *plain(20)]
    assert match_marks(sentences(spaced), sentences(plain(5))) == spaced
    marked = [f"@USER  {text}" for text in plain(20)]
    assert match_marks(sentences(marked), sentences(marked[:5])) == marked


def test_the_seed_decides_the_draw():
    generated, human = sentences(plain(50)), sentences(["@USER Na", "Ach"] * 9)
    first, again, other = (match_marks(generated, human, seed=seed) for seed in (0, 0, 1))
    assert first == again != other


def test_held_out_rows_get_the_marks_of_the_human_training_rows_and_keep_their_ids():
    train = [Row(text="@USER Na", label="fear"), Row(text="Ach #so", label="fear", origin="synthetic")]
    held_out = Row(id="7", text="Oh weh", label="fear", origin="synthetic", split="test")
    assert match_held_out([held_out], train) == [held_out.replace(text="@USER Oh weh")]


PARTS = [
    "wort",
    "noch",
    "你好",
    "@anna",
    "@USER",
    "#tag",
    "URL",
    "😀",
    ":)",
    "|LBR|",
    "https://example.org/a",
]


@settings(max_examples=40, derandomize=True)
@given(st.integers(0, 10**6))
def test_any_two_corpora_end_with_like_shares_and_no_word_is_lost(seed):
    generator = random.Random(seed)

    def corpus():
        weights = [generator.random() ** 3 for _ in PARTS]
        parts = ([*generator.choices(PARTS, weights, k=4), "eins zwei"] for _ in range(150))
        return [" ".join(generator.sample(own, len(own))) for own in parts]

    human, generated = corpus(), corpus()
    texts = match_marks(sentences(generated), sentences(human), seed=seed)
    for kind in KINDS:
        assert share(texts, kind) == pytest.approx(share(human, kind), abs=0.03)
    words = {"wort", "noch", "你好", "eins", "zwei"}
    for before, after in zip(generated, texts, strict=True):
        assert [w for w in after.split() if w in words] == [w for w in before.split() if w in words]
