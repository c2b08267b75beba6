"""Each way of saving one small table gives that table's rows."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd
import polars as pl
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.reading import Options, iter_rows, read_frame
from truegain.core.rows.frame import LINE

TEXTS = [
    "Mir graut vor dem Winter, ehrlich.",
    'Schön; sie sagte "Ja" – für 5 €!',
    "NA",
    " Das ist\nunerhört ",
    "2021",
]
LABELS = ["fear", "joy", "no emotion", "anger", "fear"]
CLEAN = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
TABLE = [["text", "label"], *map(list, zip(TEXTS, LABELS, strict=True))]
NAMES = ["Angst", "FREUDE", "keine Emotion", "Ärger ", "angst"]
GERMAN = [["Satz", "Emotion"], *map(list, zip(TEXTS, NAMES, strict=True))]
TITLED = [["Sätze"], ["Stand:", "März 2024"], [], *GERMAN[:3], [], ["", ""], *GERMAN[3:], []]
CLASSES = ["anger", "fear", "joy", "no emotion"]
FEATURES = {"text": {"_type": "Value"}, "label": {"_type": "ClassLabel", "names": CLASSES}}


def read(path, **options):
    rows = Corpus.load(path, options=Options(**options)).rows
    return [
        {name: value for name, value in json.loads(row.to_json()).items() if name != "id"} for row in rows
    ]


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def delimited(rows=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def lines(records=CLEAN, end="\n"):
    return "".join(json.dumps(record, ensure_ascii=False) + end for record in records)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def dataset(folder, frame, features=FEATURES):
    """A folder as `datasets` saves it, in two shards."""
    Path(folder).mkdir(parents=True)
    shards = {"data-00000-of-00002.arrow": frame[:1], "data-00001-of-00002.arrow": frame[1:]}
    for name, shard in shards.items():
        shard.write_ipc_stream(f"{folder}/{name}")
    state = {"_data_files": [{"filename": name} for name in shards], "_split": "train"}
    saved(f"{folder}/state.json", json.dumps(state))
    saved(f"{folder}/dataset_info.json", json.dumps({"features": features}))
    return folder


def numbered():
    return pl.DataFrame({"text": TEXTS, "label": [CLASSES.index(label) for label in LABELS]})


R_TABLE = '"text"\t"label"\n' + "".join(
    '"{}"\t"{}"\t"{}"\n'.format(n, text.replace('"', '\\"'), label)
    for n, (text, label) in enumerate(TABLE[1:], 1)
)
TEXT_FILES = {
    "clean.jsonl": lines(),
    "windows.JSONL": lines(end="\r\n\r\n").encode("utf-8-sig"),
    "powershell.jsonl": lines(end="\r\n").encode("utf-16"),
    "ansi.jsonl": lines().encode("cp1252"),
    "rows.jsonl.gz": gzip.compress(lines().encode()),
    "keys.jsonl": lines({"Satz": text, "Emotion": label} for text, label in GERMAN[1:]),
    "capitals.jsonl": lines({"text": text, "Label": label} for text, label in TABLE[1:]),
    "gaps.jsonl": lines(row | {"id": None, "weight": float("nan"), "group": float("nan")} for row in CLEAN),
    "list.jsonl": json.dumps(CLEAN),
    "lines.json": lines(),
    "list.json": json.dumps(CLEAN, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": CLEAN}),
    "columns.json": json.dumps({"text": TEXTS, "label": LABELS}),
    **{f"pandas-{o}.json": pd.DataFrame(CLEAN).to_json(orient=o) for o in ("columns", "index", "split")},
    "commas.csv": delimited(),
    "tabs.tsv": delimited(delimiter="\t"),
    "bars.csv": delimited(delimiter="|"),
    "rows.csv.gz": gzip.compress(delimited().encode()),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "spaced.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "old-mac-line-ends.csv": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no-last-line-end.csv": delimited().rstrip(),
    "german-ansi.csv": delimited(GERMAN, delimiter=";").encode("cp1252"),
    "german-bom.CSV": delimited(GERMAN, delimiter=";").encode("utf-8-sig"),
    "unicode-text.txt": delimited(GERMAN, delimiter="\t").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + delimited()).encode("utf-16-be"),
    "sep-line.csv": "sep=;\r\n" + delimited(GERMAN, delimiter=";"),
    "titled.csv": delimited(TITLED, delimiter=";").encode("cp1252"),
    "empty-columns.csv": delimited([["", *row, "", ""] for row in GERMAN], delimiter=";"),
    "padded-header.csv": delimited([[" TEXT ", "Label "], *TABLE[1:]]),
    "swapped.csv": delimited([row[::-1] for row in TABLE]),
    "joined.csv": delimited(TABLE[:3]) + delimited([TABLE[0], *TABLE[3:]]),
    "totals.csv": delimited([*TABLE, ["Summe", "5"]]),
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "r-write-csv2.csv": delimited(
        [[str(n or ""), *row] for n, row in enumerate(TABLE)], delimiter=";", quoting=csv.QUOTE_ALL
    ),
    "r-write-table.tsv": R_TABLE,
    "pandas-twice.csv": pd.DataFrame(CLEAN).reset_index(names="Unnamed: 0").to_csv(),
}


@pytest.mark.parametrize("name", TEXT_FILES)
def test_a_text_file_gives_the_clean_rows(name):
    assert read(saved(name, TEXT_FILES[name])) == CLEAN


@pytest.mark.parametrize(
    "sheets",
    [
        {"Daten": TABLE},
        {"Daten": [*GERMAN[:-1], [2021, "Angst"]]},
        {"Daten": [[], *([None, None, *row] for row in TITLED)]},
        {"Leer": [], "Hinweise": [["Bitte lesen"], ["Jeden Satz einmal kodieren."]], "Daten": GERMAN},
    ],
    ids=["clean", "a number as text", "offset and titled", "other sheets"],
)
def test_a_workbook_gives_the_clean_rows(sheets):
    workbook(**sheets).save("coded.xlsx")
    assert read("coded.xlsx") == CLEAN


def test_an_excel_97_workbook_gives_the_clean_rows():
    assert read(Path(__file__).parent / "data" / "coded.xls") == CLEAN


def test_an_opendocument_workbook_gives_the_clean_rows():
    def cell(text):
        return (
            f'<table:table-cell office:value-type="string"><text:p>{escape(text)}</text:p></table:table-cell>'
        )

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in GERMAN)
    with zipfile.ZipFile("coded.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<doc><table:table table:name="Daten">{rows}</table:table></doc>')
    assert read("coded.ods") == CLEAN


def test_a_merged_cell_counts_for_each_of_its_rows():
    book = workbook(Daten=[["Satz", "Emotion"], ["Oh weh", "Angst"], ["Oh je"], ["Hurra", "Freude"]])
    book["Daten"].merge_cells("B2:B3")
    book.save("coded.xlsx")
    assert [row["label"] for row in read("coded.xlsx")] == ["fear", "fear", "joy"]


def test_of_two_sheets_one_is_asked_for_unless_the_other_is_hidden():
    book = workbook(Alt=TABLE[:2], Neu=TABLE)
    book.save("coded.xlsx")
    with pytest.raises(TruegainError, match=r'any of "Alt", "Neu".*--sheet'):
        read("coded.xlsx")
    assert read("coded.xlsx", sheet="Neu") == CLEAN
    book["Alt"].sheet_state = "hidden"
    book.active = 1
    book.save("coded.xlsx")
    assert read("coded.xlsx") == CLEAN


def test_parquet_and_feather_give_the_clean_rows():
    frame = pl.DataFrame(CLEAN).with_columns(pl.col("label").cast(pl.Categorical))
    frame.with_row_index("__index_level_0__").write_parquet("rows.parquet")
    frame.write_ipc("rows.feather")
    numbered().write_parquet(
        "hub.parquet", metadata={"huggingface": json.dumps({"info": {"features": FEATURES}})}
    )
    assert read("rows.parquet") == read("rows.feather") == read("hub.parquet") == CLEAN


def test_r_files_give_the_clean_rows():
    frame = pd.DataFrame({"Satz": pd.array(TEXTS, "string"), "Emotion": pd.Categorical(NAMES)})
    rdata.write_rda("coded.Rdata", {"coded": frame, "seed": 7.0})
    rdata.write_rds("coded.rds", frame)
    assert read("coded.Rdata") == read("coded.rds") == CLEAN
    rdata.write_rda("two.rda", {"first": frame, "second": frame})
    with pytest.raises(TruegainError, match=r'any of "first", "second".*--sheet'):
        read("two.rda")


def test_a_saved_dataset_gives_the_clean_rows_with_class_names():
    assert read(dataset("saved", numbered())) == CLEAN


def test_a_saved_dataset_keeps_its_splits_and_hidden_labels():
    dataset("saved/train", numbered()[:3])
    dataset("saved/test", numbered()[3:].with_columns(label=pl.lit(-1)))
    saved("saved/dataset_dict.json", '{"splits": ["train", "test"]}')
    hidden = [{"text": text, "split": "test"} for text in TEXTS[3:]]
    assert read("saved") == [row | {"split": "train"} for row in CLEAN[:3]] + hidden
    assert read("saved", sheet="train") == CLEAN[:3]


def test_a_saved_dataset_may_have_several_labels_a_row():
    frame = pl.DataFrame({"text": TEXTS[:2], "labels": [[0, 1], []]})
    features = {"labels": {"_type": "List", "feature": FEATURES["label"]}}
    assert [row["labels"] for row in read(dataset("saved", frame, features))] == [["anger", "fear"], []]


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_a_list_of_sentences_keeps_its_commas_and_quotes(name):
    texts = ["Das war gut, Klasse", '"Nein", sagte er', "Eins; zwei", "Noch ein Satz"]
    header = "text\n" if name == "list.csv" else ""
    assert [row.text for row in iter_rows(Path(saved(name, header + "\n".join(texts))))] == texts


def test_a_line_that_says_text_is_no_header_of_a_list():
    assert [row["text"] for row in read(saved("list.txt", "Erster Satz\nText\nLetzter"))][:2] == [
        "Erster Satz",
        "Text",
    ]


def test_quotes_stay_in_a_tsv_that_does_not_use_them():
    content = 'text\tlabel\n"Nein", sagte er\tanger\n"Hurra\tjoy\nSo "schön"\tjoy\n'
    assert [row["text"] for row in read(saved("raw.tsv", content))] == [
        '"Nein", sagte er',
        '"Hurra',
        'So "schön"',
    ]


def test_a_quotation_over_two_sentences_does_not_join_their_rows():
    rows = [["text", "label"], ["Hurra", "joy"], ['"Wir schaffen das.', "joy"], ['Oder nicht."', "fear"]]
    content = "".join("\t".join(row) + "\n" for row in rows)
    assert [list(row.values()) for row in read(saved("raw.tsv", content))] == rows[1:]


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
def test_an_old_encoding_is_asked_for_and_not_guessed(encoding):
    saved("old.csv", "text;label\nOh je;fear\nDafür wäre ich;joy\n".encode(encoding))
    with pytest.raises(TruegainError, match=r"line 3: this is not UTF-8.*--encoding"):
        read("old.csv")
    assert read("old.csv", encoding=encoding)[1]["text"] == "Dafür wäre ich"


@pytest.mark.parametrize("text", ["To było miłe", "To bylo pěkné", "Ez a kérdőív jó"])
def test_central_european_letters_are_not_taken_for_western_ones(text):
    with pytest.raises(TruegainError, match=r"line 2: this is not UTF-8.*--encoding"):
        read(saved("a.csv", f"text;label\n{text};joy\n".encode("cp1250")))


def test_one_stray_byte_does_not_garble_the_other_rows():
    saved("mixed.csv", "text,label\nSchön,joy\n".encode() + "Übel,anger\n".encode("cp1252"))
    with pytest.raises(TruegainError, match="line 3: this is not UTF-8"):
        read("mixed.csv")


@given(
    st.lists(st.text(' ,;"\t\n\r|\\aNAä€😀', min_size=1).filter(str.strip), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_comes_back_as_it_was_written(tmp_path_factory, texts, delimiter, encoding):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    table = [["text", "label"], *([text, "fear"] for text in texts)]
    path.write_bytes(delimited(table, delimiter=delimiter).encode(encoding))
    assert [(row.text, row.label) for row in iter_rows(path)] == [(text, "fear") for text in texts]


@pytest.mark.parametrize("odd", [7, 1.5, 2**70, None, True, "7", [], [1, "a"], {"b": 1, "a": 2}, {"a": None}])
@pytest.mark.parametrize("usual", [1, "eins", ["a"], {"a": 1, "b": 2}])
def test_a_value_of_another_type_stays_as_it_is_wherever_a_block_ends(usual, odd, monkeypatch):
    monkeypatch.setattr("truegain.core.reading.formats.json_files.BLOCK_BYTES", 60)
    written = [{"text": f"Satz {n}", "x": odd if n == 5 else usual} for n in range(9)]
    content = [json.dumps(record, separators=(",", ":")) for record in written]
    path = Path(saved("a.jsonl", "\n".join(content) + "\n"))
    assert [row.to_json() for row in iter_rows(path)] == content
    assert read_frame(path, Options())[0][LINE].to_list() == list(range(1, 10))
