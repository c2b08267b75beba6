import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.labels import label_key
from truegain.synthgen.coding.answers import AnswerFormat
from truegain.synthgen.coding.tags import Tag, draw_tags, folded, tagged_lines
from truegain.synthgen.llm.completions import Completion

LABELS = ("anger", "fear", "no emotion")
VOTES, SINGLE, MULTI = (AnswerFormat(kind, LABELS) for kind in ("votes", "single", "multi"))
TAGS = [Tag(412, "Wut"), Tag(158, "und")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("412 Wut: anger 4; fear 1", {"anger": 4, "fear": 1}),
        ("- **412 wut:** No_Emotion (4), FEAR = 1.", {"no emotion": 4, "fear": 1}),
        ("412. Wut: anger", {"anger": 100}),
        ("412 Wut: anger 0.75; fear 0.25", {"anger": 75, "fear": 25}),
        ("412 Wut: anger 5; fear 0", {"anger": 5}),
        ("413 Wut: anger 5", "skipped"),
        ("4120 Wut: anger 5", "skipped"),
        ("412 und: anger 5", "wrong key word"),
        ("412: anger 5", "wrong key word"),
        ("412 Wut: anger 5\n412 Wut: anger 5", "answered twice"),
        ("412 Wut: anger 4; rage 1", "unknown label"),
        ("412 Wut: none", "unknown label"),
        ("412 Wut: anger -4", "unknown label"),
        ("412 Wut: anger; fear", "unreadable"),
        ("412 Wut: anger 3; anger 2", "unreadable"),
        ("412 Wut: anger 0", "unreadable"),
        ("412 Wut: anger 400", "unreadable"),
        ("412 Wut:", "unreadable"),
    ],
)
def test_a_line_is_read_or_refused_and_leaves_its_neighbour_alone(line, expected):
    reply = Completion(f"Here you are:\n```\n158 und: fear 5\n{line}\n```")
    assert VOTES.read(reply, TAGS) == [expected, {"fear": 5}]


def test_the_last_line_of_a_reply_that_was_cut_off_is_not_used():
    reply = Completion("412 Wut: anger 90\n158 und: fear 9", cut_off=True, maybe_thinking=True)
    assert SINGLE.read(reply, TAGS) == [{"anger": 90}, "cut off"]


def test_drafts_in_thinking_that_was_cut_off_are_not_used():
    reply = Completion("Let me try.\n412 Wut: anger 90\nNo, wait", cut_off=True, maybe_thinking=True)
    assert SINGLE.read(reply, TAGS) == ["cut off", "cut off"]


@pytest.mark.parametrize(
    ("form", "scores", "prediction", "probabilities"),
    [
        (VOTES, {"fear": 3, "anger": 1}, "fear", [0.25, 0.75, 0]),
        (VOTES, {"fear": 2, "anger": 2}, "fear", [0.5, 0.5, 0]),
        (SINGLE, {"fear": 80}, "fear", [0.1, 0.8, 0.1]),
        (SINGLE, {"fear": 90, "anger": 60}, "fear", [0.4, 0.6, 0]),
        (SINGLE, {"fear": 10}, "fear", [9.9 / 29.8, 10 / 29.8, 9.9 / 29.8]),
        (MULTI, {"fear": 90, "anger": 50, "no emotion": 20}, ["anger", "fear"], [0.5, 0.9, 0.2]),
        (MULTI, {}, [], [0, 0, 0]),
    ],
)
def test_scores_become_probabilities(form, scores, prediction, probabilities):
    fields = form.fields(scores)
    assert fields["prediction"] == prediction
    assert fields["probabilities"] == pytest.approx(dict(zip(LABELS, probabilities, strict=True)), abs=1e-6)


_PIECES = st.sampled_from([*'a1;,:.-=()%*"_ \n', "none", "Topic ", " 2", "怒", "，", "ä"])
_NAMES = st.lists(st.lists(_PIECES, min_size=1, max_size=5).map("".join), min_size=1, unique_by=label_key)


@given(_NAMES, st.integers(2, 100))
def test_any_labels_survive_being_written_and_read(labels, score):
    form = AnswerFormat("multi", tuple(labels))
    for given_score, read_score in ((score, score), (None, 100)):
        for chosen in ([], labels, labels[-1:]):
            reply = Completion(f"412 Wut: {form.write(dict.fromkeys(chosen, given_score))}")
            assert form.read(reply, TAGS[:1]) == [dict.fromkeys(chosen, read_score)]


@given(
    st.lists(
        st.text() | st.sampled_from(["wir wir", "WIR", "我们很生气", "😡", 'a"\n100 b: c']), max_size=100
    )
)
def test_any_texts_get_a_line_each_and_tags_of_their_own(texts):
    tags = draw_tags(texts, "seed")
    assert len({tag.number for tag in tags}) == len({folded(tag.word) for tag in tags}) == len(texts)
    assert len(tagged_lines(texts, tags).splitlines()) == len(texts)
    reply = Completion(
        "\n".join(f"{tag.number} {tag.word}: fear {n + 1}.5" for n, tag in enumerate(tags[:99]))
    )
    assert VOTES.read(reply, tags[:99]) == [{"fear": n + 1.5} for n in range(len(tags[:99]))]


def test_no_text_can_hold_a_number_of_its_request():
    tags = draw_tags([" ".join(map(str, range(2000))), "Wir sind froh."], "seed")
    assert min(tag.number for tag in tags) >= 2000
