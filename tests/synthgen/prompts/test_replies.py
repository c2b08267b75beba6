import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truegain.synthgen.prompts.replies import candidates

ONE, TWO = "Mir graut vor dem Winter.", "Was, wenn das Geld nicht reicht?"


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
