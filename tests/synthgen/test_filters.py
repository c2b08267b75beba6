import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.synthgen.filters import Filter
from truegain.synthgen.material import Material
from truegain.synthgen.replies import candidates

ONE, TWO = "Mir graut vor dem Winter.", "Was, wenn das Geld nicht reicht?"


@pytest.fixture(scope="module")
def checker(corpus):
    return Filter(Material(corpus))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Es tut mir leid, aber ich kann diesem Haushalt nicht zustimmen.", None),
        ("Hier sind wir alle gefordert, bevor es zu spät ist.", None),
        ("Dieser Green Deal ist ein Worst Case für jedes Start-up.", None),
        ("3. Oktober hin oder her, mir ist nicht nach Feiern 😰", None),
        ("Es tut mir leid, aber dabei kann ich nicht helfen.", "refusal"),
        ("Ich kann keine Inhalte erstellen, die Angst schüren.", "refusal"),
        ("I'm sorry, but I can't assist with that request.", "refusal"),
        ("Gerne! Hier sind zehn Sätze über die Angst.", "preamble"),
        ("Ich habe Angst, dass die Renten bald nicht mehr", "cut off"),
        ("dass die Renten bald nicht mehr reichen.", "cut off"),
        ("Ich f\\u00fcrchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich f&uuml;rchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich fÃ¼rchte mich vor dem kalten Winter.", "escaped letters"),
        ("Ich fuerchte mich vor dem kalten Winter.", "escaped letters"),
        ("I am afraid of the coming winter.", "wrong language"),
        ("Ik ben bang dat de regering ons in de steek laat.", "wrong language"),
        ("Angst!", "too short"),
        ("Ich habe Angst" + ", und das jeden Tag" * 30 + ".", "too long"),
        ("...", "empty"),
    ],
)
def test_each_flaw_has_its_reason(checker, text, reason):
    assert checker.check(Row(text=text)) == reason


def test_sentences_of_the_same_kind_as_the_corpus_pass(checker, sample):
    verdicts = [checker.check(Row(text=row.text)) for row in sample.rows[500:]]
    assert verdicts.count(None) >= 990


def test_a_habit_of_the_corpus_is_no_flaw(corpus):
    plain = str.maketrans({"ü": "ue", "ö": "oe", "ä": "ae", ".": "", "!": ""})
    checker = Filter(Material(Corpus.of(Row(text=row.text.translate(plain)) for row in corpus.rows)))
    assert checker.check(Row(text="Ich fuerchte mich vor dem kalten Winter")) is None


def reply(content, finish="stop"):
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish}]})


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"sentences": [ONE, TWO]}),
        f"Gerne:\n```json\n{json.dumps([ONE, TWO], indent=2)}\n```",
        json.dumps({"items": [{"id": "1", "text": ONE}, {"id": "2", "text": TWO}]}),
        f'{{"sentences": ["{ONE}", "{TWO}",]}}',
        f'{{"sentences": ["{ONE}", "{TWO}", "Und dann kam',
        f'Natürlich, gern.\n\n1. „{ONE}“\n2. "{TWO}"\n\nViel Erfolg damit!',
        f"1、「{ONE}」\n2．「{TWO}」",
        f"<think>Zwei Sätze also.</think>\n{ONE}\n{TWO}",
    ],
)
def test_sentences_are_found_however_they_are_laid_out(content):
    assert [text for text, flaw in candidates(reply(content)) if not flaw] == [ONE, TWO]


@pytest.mark.parametrize(
    "numbers",
    ["1、 2、", "１． ２．", "1. 2.", "1) 2)", "（1） （2）", "(一) (二)", "一、 二、", "① ②", "・ ・"],
)
@pytest.mark.parametrize("form", ["{}。", "「{}。」", "「{}」。", "“{}。”"])
def test_list_numbers_and_corner_brackets_of_chinese_and_japanese_are_taken_off(numbers, form):
    texts = ["房间干净明亮", "店员说『欢迎』时很亲切"]
    lines = [number + form.format(text) for number, text in zip(numbers.split(), texts, strict=True)]
    assert candidates(reply("\n".join(lines))) == [(f"{text}。", None) for text in texts]
    assert candidates(reply(lines[0])) == [(f"{texts[0]}。", None)]


@pytest.mark.parametrize(
    "text",
    [
        "1.5倍の値段でした。",
        "１．５倍の値段でした。",
        "三、四天就到了。",
        "「雨」と「風」",
        "1、2日で届いた。",
    ],
)
def test_numbers_and_brackets_that_belong_to_a_sentence_stay(text):
    assert candidates(reply(text)) == [(text, None)]


def test_the_last_line_of_a_reply_that_ran_out_of_tokens_is_cut_off():
    assert candidates(reply(f"{ONE}\nEs kostet 3 Mio.", "length"))[1] == ("Es kostet 3 Mio.", "cut off")


@given(st.lists(st.text('abä ",[]\\', min_size=1).map(lambda t: f"A{t}."), min_size=1), st.data())
def test_an_array_that_is_cut_anywhere_gives_only_whole_sentences(sentences, data):
    whole = json.dumps({"sentences": sentences})
    found = candidates(reply(whole[: data.draw(st.integers(0, len(whole)))], "length"))
    good = [text for text, flaw in found if not flaw]
    assert good == [" ".join(text.split()) for text in sentences[: len(good)]]


@given(st.text(), st.booleans())
def test_any_reply_is_judged_without_an_exception(checker, content, wrapped):
    found = candidates(reply(content) if wrapped else content)
    assert found
    assert all(flaw or checker.check(Row(text=text)) or text.strip() for text, flaw in found)
