"""Where a table keeps its text and labels, and the four presets."""

import json
from pathlib import Path

import pytest

from truegain.core.contract import derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import Options, iter_rows
from truegain.core.votes import pool

VOTES = [{"fear": 2, "anger": 1}, {"joy": 3}]


def load(content, name="coded.csv", **options):
    Path(name).write_text(content, encoding="utf-8")
    return Corpus.load(name, options=Options(**options))


def field(key, content, **options):
    return [getattr(row, key) for row in load(content, **options).rows]


@pytest.mark.parametrize(
    "content",
    [
        "Satz;Angst;Freude\nOh weh;1;0\nHurra;0;1\nOffen;;",
        "Satz;Angst;Freude;Notiz\nOh weh;x;;klar\nHurra;;X;\nOffen;;;später",
        "Satz;Angst;Freude\nOh weh;WAHR;FALSCH\nHurra;FALSCH;WAHR\nOffen;NA;NA",
        "text,fear,joy\nOh weh,1.0,0.0\nHurra,0.0,1.0\nOffen,,",
        "text,label\nOh weh,fear\nHurra,joy\nOffen,NA",
        "text,label\nOh weh,fear\nHurra,joy\nOffen",
    ],
)
def test_one_tick_a_row_is_one_label_and_a_gap_is_none(content):
    assert field("label", content) == ["fear", "joy", None]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("text,fear,anger\nOh weh,1,1\nNun,0,0", {}),
        ("text,labels\nOh weh,\"['fear', 'anger']\"\nNun,[]", {}),
        ("text,labels\nOh weh,['fear' 'anger']\nNun,[]", {}),
        ("Satz;Emotion\nOh weh;Angst, Ärger\nNun;,", {"label_separator": ","}),
        ('{"text": "Oh weh", "label": ["fear", "anger"]}\n{"text": "Nun", "label": []}', {"name": "a.jsonl"}),
    ],
)
def test_several_labels_a_row(content, options):
    assert field("labels", content, **options) == [["fear", "anger"], []]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Satz;Kodierer 1;Kodierer 2;Kodierer 3\nOh weh;Angst;angst;Wut\nHurra;Freude;Freude;FREUDE", {}),
        (
            "text,Anna,Ben,Cem\nOh weh,fear,fear,anger\nHurra,joy,joy,joy",
            {"coder_columns": ["Anna", "Ben", "Cem"]},
        ),
        ("text,fear,anger,joy\nOh weh,2,1,0\nHurra,,,3", {"vote_columns": ["fear", "anger", "joy"]}),
        ("text,votes\nOh weh,\"{'fear': 2, 'anger': 1}\"\nHurra,{'joy': 3}", {}),
    ],
)
def test_a_column_a_coder_or_a_column_of_counts_gives_votes(content, options):
    assert field("votes", content, **options) == VOTES


def test_a_coder_who_skipped_a_row_is_not_counted():
    assert field("coders", "text,coder1,coder2\nOh weh,fear,\nHurra,joy,joy") == [1, 2]


def test_a_row_a_vote_keeps_its_rows_and_pools_to_the_same_shares():
    votes = ["1,Oh weh,A,fear", "2,Hurra,A,joy", "1,Oh weh,B,fear", "1,Oh weh,C,anger", "2,Hurra,B,joy"]
    corpus = load("\n".join(["id,text,coder,label", *votes]))
    assert [row.own_id for row in corpus.rows] == ["1", "2", "1", "1", "2"]
    assert [sentence.shares for sentence in pool(corpus.rows)] == [
        {"fear": 2 / 3, "anger": 1 / 3},
        {"joy": 1},
    ]


def test_classes_that_pandas_saved_as_floats_are_whole_numbers():
    assert field("label", "text,label\nJa,1.0\nNein,0.0\nOffen,") == ["1", "0", None]
    assert field("label", "text,label\nJa,1E+00\nNun,１\nNein,1.10") == ["1", "1", "1.10"]
    row = load('{"text": "Ja", "label": 1.0, "id": 7.0}', name="a.jsonl").rows[0]
    assert (row.label, row.id) == ("1", "7")


def test_a_split_under_another_name_is_kept():
    assert field("split", "text,label,Set\nJa,joy,Training\nOh,fear,test") == ["train", "test"]
    assert field("split", "text,label,Set\nJa,joy,A\nOh,fear,test") == [None, None]


def test_a_short_line_is_told(capsys):
    load("text,label\nDas ist\nein Satz,fear")
    assert "line 2 has fewer cells" in capsys.readouterr().err


def test_a_gap_in_json_is_no_class():
    gaps = ["NaN", "null", '""', '" "', '"fear"']
    content = "\n".join(f'{{"text": "Satz", "label": {gap}}}' for gap in gaps)
    assert field("label", content, name="a.jsonl") == [None, None, None, None, "fear"]


def test_a_column_of_any_name_is_the_text_beside_known_labels():
    assert field("text", "Nr;Wortlaut;Kategorie\n1;Die Steuern müssen sinken;Finanzen") == [
        "Die Steuern müssen sinken"
    ]


def test_the_only_other_column_is_the_labels_and_one_of_several_is_not(capsys):
    rows = ["Eins;Bahn", "Zwei;Bahn", "Drei;Rente", "Vier;Rente"]
    assert field("label", "\n".join(["Satz;Thema", *rows])) == ["Bahn", "Bahn", "Rente", "Rente"]
    assert 'taking the column "Thema"' in capsys.readouterr().err
    assert load("\n".join(["Satz;Ressort;Partei", *(f"{row};A" for row in rows)])).kind == "unlabelled"
    assert 'one of "Ressort", "Partei"' in capsys.readouterr().err


@pytest.mark.parametrize(("other", "expected"), [("Source", "Bahn"), ("Emotion", "fear"), ("Frame", None)])
def test_a_topic_column_is_the_labels_only_where_no_other_column_may_be(other, expected):
    rows = ["Eins;Bahn;fear", "Zwei;Bahn;fear", "Drei;Rente;joy", "Vier;Rente;joy"]
    assert field("label", "\n".join([f"Text;Topic;{other}", *rows]))[0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,Satz,label\nHello,Hallo,joy", r'text may be in any of "text", "Satz".*--text-column'),
        ("text,text,label\nHello,Hallo,joy", r"text may be in any of"),
        ("Oh weh und ach,fear\nHurra und juchhu,joy", r"--header NAMES"),
        ("text,Emotion,Kategorie\nHurra,joy,Sport", r'any of "Emotion", "Kategorie".*--label-column'),
        ("text,fear,joy,awe\nOh,1,0,0\nJa,0,1,0\nAh,0,0,1?", r'"fear", "joy", "awe" may be labels'),
        ("text,fear,joy\nOh weh,3,0", r"counts of votes.*--vote-column"),
        ("text,label\n" + "Hurra,joy\n" * 1200 + "Nanu,fear/joy", r"line 1202.*several labels"),
        ("text,coder1,coder2\nNanu,joy,fear+joy", r"line 2.*several labels"),
    ],
    ids=lambda value: value[:24],
)
def test_an_ambiguous_table_gives_the_choices(content, message):
    with pytest.raises(TruegainError, match=message):
        load(content)


def test_options_settle_what_is_ambiguous():
    assert field("label", "Oh weh,fear\nHurra,joy", header=["text", "label"]) == ["fear", "joy"]
    assert field("label", "text,label\nNanu,fear/joy", label_separator="") == ["fear/joy"]
    row = load("text,Satz,a,b\nHello,Hallo,x,y", text_column="satz", label_columns=["b"]).rows[0]
    assert (row.text, row.label, row.model_extra) == ("Hallo", "y", {"a": "x", "own_text": "Hello"})


def test_a_spreadsheets_group_and_weight_count_only_when_named(capsys):
    content = "text;label;group;weight;split;origin\nHurra;joy;SPD;0,5;Dev;Twitter"
    row = load(content).rows[0]
    assert (row.group, row.weight, row.split, row.origin) == (None, 1, "validation", "original")
    assert row.model_extra == {"own_group": "SPD", "own_weight": "0,5", "own_origin": "Twitter"}
    assert "--group-column group" in capsys.readouterr().err
    row = load(content, group_column="group", weight_column="weight").rows[0]
    assert (row.group, row.weight) == ("SPD", 0.5)


def test_json_keeps_the_contracts_fields_beside_an_option():
    line = '{"text": "Hurra", "label": "a", "mine": "b", "group": "SPD", "split": "dev"}'
    row = load(line, name="a.jsonl", label_columns=["mine"]).rows[0]
    assert (row.label, row.own_label, row.group, row.split) == ("b", "a", "SPD", "validation")


def test_text_to_be_labelled_passes_through_whatever_its_columns():
    line = {"text": "Hurra", "category": "Sport"}
    Path("a.jsonl").write_text(json.dumps(line))
    Path("a.csv").write_text("text,category,sentiment\nHurra,Sport,gut")
    assert [json.loads(row.to_json()) for row in iter_rows(Path("a.jsonl"))] == [line]
    assert [json.loads(row.to_json()) for row in iter_rows(Path("a.csv"))] == [line | {"sentiment": "gut"}]


def test_predictions_in_a_table():
    row = load("text,gold,pred,p_fear,p_joy\nHurra,joy,fear,0.6,0.4").rows[0]
    assert (row.label, row.prediction, row.probabilities) == ("joy", "fear", {"fear": 0.6, "joy": 0.4})


@pytest.mark.parametrize("named", [True, False])
class TestPresets:
    def test_widmann_keeps_votes_and_drops_what_cannot_be_coded(self, named, capsys):
        corpus = load(
            "TextID,Text,h_anger,h_fear,h_disgust,h_sadness,h_joy,h_enthusiasm,h_pride,h_hope,h_none,"
            "h_uncodable,anger,joy,split\n"
            "1_05,mir graut davor,1,3,0,0,0,0,0,0,2,1,0,1,test\n"
            "1_06,äh,0,0,0,0,0,0,0,0,0,5,1,0,train\n",
            preset="widmann" if named else None,
        )
        assert [(row.id, row.votes, row.coders, row.split) for row in corpus.rows] == [
            ("1_05", {"anger": 1, "fear": 3, "no emotion": 2}, 5, "test")
        ]
        assert 'left out 1 row with no vote but "cannot be coded"' in capsys.readouterr().err

    def test_brighter_is_multi_label_even_where_each_row_has_one(self, named):
        content = "id,text,anger,disgust,fear,joy,sadness,surprise,source\ndeu_1,Nanu,0,0,0,0,0,1,Forum"
        row = load(content, preset="brighter" if named else None).rows[0]
        assert (row.id, row.labels) == ("deu_1", ["surprise"])

    def test_goemotions_takes_its_names_from_the_file_beside_it(self, named):
        content = 'Wow, thanks\t0,1\tabc1234\n"He said ""no"""\t2\tabc1235\n'
        options = {"name": "train.tsv", "preset": "goemotions" if named else None}
        with pytest.raises(TruegainError, match=r"labels\.txt"):
            load(content, **options)
        Path("labels.txt").write_text("admiration\ngratitude\nneutral")
        assert [(row.id, row.text, row.labels) for row in load(content, **options).rows] == [
            ("abc1234", "Wow, thanks", ["admiration", "gratitude"]),
            ("abc1235", 'He said "no"', ["neutral"]),
        ]

    def test_parrot_traces_a_generation_to_its_seed(self, named):
        seed = {"text": "So dull.", "target": "boredom"}
        options = {"name": "a.json", "preset": "parrot" if named else None}
        human = load(json.dumps([seed]), **options).rows[0]
        made = load(json.dumps([seed | {"augmented_text": "Yawn."}]), **options).rows[0]
        assert (human.label, human.origin) == ("boredom", "original")
        assert (made.text, made.label, made.origin) == ("Yawn.", "boredom", "synthetic")
        assert made.provenance.source == human.id == derived_id("So dull.")


@pytest.mark.parametrize("kind", ["Post", "Text", "Target"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Nr,Medium,Wortlaut,Notiz", "1,Brief,Die Bahn kommt spät,", "2,{},Die Rente ist sicher,"],
        ["Kodierung", "", "Wortlaut,Medium", "Die Bahn kommt spät,{}", "Die Rente ist sicher,{}"],
    ],
)
def test_a_cell_that_reads_like_a_columns_name_makes_no_header_of_its_row(lines, kind):
    assert field("text", "\n".join(lines).format(kind, kind)) == [
        "Die Bahn kommt spät",
        "Die Rente ist sicher",
    ]


def test_the_only_column_of_prose_is_the_text_unless_the_file_may_lack_a_header(capsys):
    assert field("text", "Wortlaut\nDie Bahn kommt spät") == ["Die Bahn kommt spät"]
    assert 'taking the column "Wortlaut" as the text' in capsys.readouterr().err
    for first in ("Danke!,fear", "Danke,joy", "Danke schön,1"):
        with pytest.raises(TruegainError, match="--header NAMES"):
            load(f"{first}\nDie Bahn kommt spät,joy\nDie Rente ist sicher,joy")
