"""The screen, with harmless stand-ins: young animals for the one list, and sweets for the other."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.synthgen.loopback import Response, listing
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelDefinition, LabelSet
from truegain.core.storage.jsonl import write_rows
from truegain.synthgen import Settings, estimate, export_requests, generate, import_replies
from truegain.synthgen.cli import app
from truegain.synthgen.filters import screen
from truegain.synthgen.filters.screen import WORD_LISTS, Screen
from truegain.synthgen.replacement import rewriting

STAND_INS = """
[de]
minors = "welpe*, junge katze, <age> wöchig*"
sexual = "*kuchen, keks"
[others]
minors = "小狗, ลูกหมา, جرو, पिल्ल*"
sexual = "蛋糕, เค้ก, كعك*, केक"
"""
PAIRED = "Ich fürchte, der Welpe frisst unseren ganzen Apfelkuchen."
PLAIN = [
    "Mir graut vor dem kalten Winter in Bottrop.",
    "Was, wenn das Geld am Ende nicht reicht?",
    "Der Welpe zittert bei jedem Gewitter vor Angst.",
]


@pytest.fixture
def stand_ins(tmp_path_factory, monkeypatch):
    """Calling it puts the stand-in lists in force. Until then, PAIRED passes."""
    path = tmp_path_factory.mktemp("lists") / "screen.toml"
    path.write_text(STAND_INS, encoding="utf-8")
    return lambda: monkeypatch.setattr(screen, "WORD_LISTS", path)


@pytest.fixture
def small(corpus):
    """Its class "fear" has four training rows, so that every few-shot prompt shows all that it may."""
    rows = [
        Row(id=f"r{n}", text=text, label="fear", split="train") for n, text in enumerate([PAIRED, *PLAIN])
    ]
    return Corpus.of(rows + [row for row in corpus.rows if row.label != "fear"], name="small.jsonl")


def answer(requests, content):
    """Write a reply to each exported request, and return the file."""
    body = {"choices": [{"message": {"content": content}}]}
    ids = [json.loads(line)["custom_id"] for line in requests.read_text(encoding="utf-8").splitlines()]
    lines = [json.dumps({"custom_id": id_, "response": {"status_code": 200, "body": body}}) for id_ in ids]
    requests.with_name("replies.jsonl").write_text("\n".join(lines))
    return requests.with_name("replies.jsonl")


@pytest.mark.parametrize(
    ("text", "held"),
    [
        (PAIRED, True),
        ("#WELPEN_KEKS", True),
        ("Ein Ke\u200bks für die junge  Katze", True),
        ("Ｋｅｋｓ für den 12-wöchigen Hund", True),
        ("Keks für den 9wo\u0308chigen Hund", True),
        ("Keks für den 18-wöchigen oder 112-wöchigen Hund", False),
        ("Der Welpe schläft.", False),
        ("Kuchen und Keks", False),
        ("Der Welpe und die Keksdose", False),
        ("我的小狗吃了蛋糕", True),
        ("我的Welpe吃了蛋糕", True),
        ("ลูกหมากินเค้กหมดแล้ว", True),
        ("أكل الجَرو والكعكة", True),
        ("पिल्ले ने केक खाया", True),
        ("पिल्ले ने केकड़ा देखा", False),
    ],
)
def test_a_text_needs_a_word_of_each_list(stand_ins, text, held):
    stand_ins()
    assert Screen().objection(text) == ("screened" if held else None)


def test_every_shipped_word_is_found_and_none_holds_a_text_back_alone():
    minors, sexual = screen._word_lists(WORD_LISTS)
    for language in tomllib.loads(WORD_LISTS.read_text(encoding="utf-8")).values():
        for kind, pattern in (("minors", minors), ("sexual", sexual)):
            for entry in language[kind].split(","):
                word = entry.replace("*", "").replace("<age>", "12")
                assert pattern.search(screen._folded(word)), entry
                assert not Screen().objection(word), entry


@pytest.mark.parametrize(
    ("word", "text", "barred"),
    [
        ("Meier", "Herr MEIER, bitte!", True),
        ("Meier", "Die Meierei", False),
        ("Meier*", "Die Meierei", True),
        ("c++", "Er mag C++.", True),
        ("a.c", "abc", False),
        ("4711", "Akte 47110", False),
        ("@anna_b", "Hallo @anna_b!", True),
        ("张伟", "我是张伟的朋友", True),
    ],
)
def test_a_barred_word_is_a_word_and_no_pattern(word, text, barred):
    assert Screen([word]).objection(text) == ("barred" if barred else None)


@pytest.mark.parametrize("method", ["few-shot", "paraphrase", "back-translation"])
@pytest.mark.parametrize("route", ["live", "batch", "export"])
def test_no_method_and_no_route_sends_what_is_held_back(stand_ins, small, server, out, method, route):
    stand_ins()
    bars = {"barred_rows": ("r2",), "barred_words": ("bottrop",)}
    settings = Settings(base_url=server.url, method=method, batch=route == "batch", **bars)
    if route == "export":
        export_requests(small, {"fear": 12}, out, out.with_name("requests.jsonl"), settings=settings)
    else:
        generate(small, {"fear": 12}, out, settings=settings)
    ordered = out.with_name("out.jsonl.journal").read_text(encoding="utf-8")
    assert [text in ordered for text in [PAIRED, *PLAIN]] == [False, False, False, True]


def test_word_replacement_rewrites_no_such_row(stand_ins, small, out, tiny_encoder, monkeypatch):
    stand_ins()
    monkeypatch.setattr(rewriting, "_THRESHOLDS", (-50.0,))
    monkeypatch.setattr(rewriting, "_LOWEST_WITHOUT_CUE", -50.0)
    settings = Settings(method="replace", mask_model=str(tiny_encoder), barred_rows=("r1",))
    rows = generate(small, {"fear": 6}, out, settings=settings).rows
    assert {row.provenance.source for row in rows} == {"r2", "r3"}


def test_such_a_sentence_is_not_accepted_live_or_from_the_journal(stand_ins, run, server, out):
    server.respond = lambda server, request: Response(listing([PAIRED, PLAIN[0], *server.sentences(20)]))
    assert run(3).rows[0].text == PAIRED
    out.unlink()
    stand_ins()
    replayed = run(3, barred_words=("Bottrop",))
    assert (replayed.rejected, replayed.spent.requests) == ({"screened": 1, "barred": 1}, 0)
    live = run(30)
    assert live.rejected["screened"] == live.spent.requests > 0
    assert PAIRED not in out.read_text(encoding="utf-8")


def test_such_a_sentence_is_not_accepted_from_a_file(stand_ins, corpus, out):
    stand_ins()
    export_requests(corpus, {"fear": 2}, out, requests := out.with_name("requests.jsonl"))
    result = import_replies(corpus, {"fear": 2}, out, answer(requests, listing([PAIRED, PLAIN[0]])))
    assert ([row.text for row in result.rows], result.rejected) == ([PLAIN[0]], {"screened": 1})


def test_such_a_translation_is_not_sent_back(stand_ins, run, server):
    stand_ins()
    server.respond = lambda server, request: Response(PAIRED) if len(server.requests) == 1 else None
    assert run(3, method="back-translation").rejected == {"screened": 1}
    assert not any(PAIRED in request.prompt for request in server.requests)


def test_a_request_from_before_a_bar_is_not_exported_again_and_its_rewrites_are_rejected(small, out):
    first, second = out.with_name("first.jsonl"), out.with_name("second.jsonl")
    export_requests(small, {"fear": 9}, out, first, settings=Settings(method="paraphrase"))
    barring = Settings(method="paraphrase", barred_words=("Bottrop",))
    export_requests(small, {"fear": 9}, out, second, settings=barring)
    assert ["Bottrop" in file.read_text(encoding="utf-8") for file in (first, second)] == [True, False]
    replies = answer(first, "Vor der nächsten Heizrechnung ist mir bange.")
    result = import_replies(small, {"fear": 9}, out, replies, settings=barring)
    assert (result.rejected["barred"], result.spent.requests) == (1, 4)


def test_the_class_counts_as_part_of_each_text(stand_ins, small, out):
    stand_ins()
    settings = Settings(models=("gpt-4o",))
    rows = [row.replace(label="Keks" if row.label == "fear" else "Rest") for row in small.rows]
    sources = estimate(Corpus.of(rows), {"Keks": 5}, out, settings=settings).sources
    assert {source["id"] for source in sources} == {"r1", "r2"}
    labels = [LabelDefinition(name="Keks", description="für Welpen"), LabelDefinition(name="Rest")]
    described = Corpus.of(rows, label_set=LabelSet(labels=labels))
    with pytest.raises(TruegainError, match='description of "Keks"'):
        estimate(described, {"Keks": 5}, out, settings=settings)
    assert "Welpen" not in estimate(described, {"Rest": 5}, out, settings=settings).prompt


def test_a_barred_row_takes_its_copies_with_it(small, out):
    twins = [PLAIN[0].upper(), PLAIN[0].replace("dem", "diesem")]
    rows = [*small.rows, *(Row(id=text, text=text, label="fear", split="train") for text in twins)]
    sources = estimate(Corpus.of(rows), {"fear": 5}, out, settings=Settings(barred_rows=("r1",))).sources
    assert {source["id"] for source in sources} == {"r0", "r2", "r3"}


def test_the_command_adds_its_bars_to_the_projects_and_lists_what_is_left(command, small, server, isolated):
    write_rows(Path("small.jsonl"), small.rows)
    Path("truegain.toml").write_text('corpus = "small.jsonl"\n[barred]\nrows = ["r0"]\nwords = ["Geld"]\n')
    fear = ("generate", "--label", "fear", "--n", 5, "--base-url", server.url)
    result = command(app, *fear, "--bar-word", "Bottrop", "--list-rows")
    assert [line for line in result.stdout.splitlines() if " fear " in line] == [f'r3  fear  "{PLAIN[2]}"']
    assert '3 training rows of "fear" will not be used to generate sentences' in result.stderr
    assert "You excluded such rows" in result.stderr and "As a precaution" not in result.stderr
    assert 'no row with id "r9"' in command(app, *fear, "--bar-row", "r9").stderr
    assert "is no word" in command(app, *fear, "--bar-word", "*").stderr
    assert server.requests == []


def test_the_notice_tells_a_screened_row_from_a_barred_one(command, small, server, stand_ins):
    stand_ins()
    write_rows(Path("small.jsonl"), small.rows)
    Path("truegain.toml").write_text('corpus = "small.jsonl"\n')
    said = command(app, "generate", "--label", "fear", "--n", 5, "--base-url", server.url, "--dry-run").stderr
    assert '1 training row of "fear" will not be used' in said
    assert "As a precaution" in said and "You excluded" not in said
