from truegain.core.contract import Row
from truegain.core.leaks import leaks

WINTER = "Ich habe große Angst vor dem kommenden Winter und den hohen Preisen."
TRAIN = Row(id="1", text="Wir sind stolz auf unser Land.", split="train")
CORPUS = [TRAIN, Row(id="2", text=WINTER, split="test")]


def made(id_, text="Erfunden", **provenance):
    return Row(id=id_, text=text, origin="synthetic", provenance=provenance)


def test_each_way_from_a_test_row_into_training_is_named():
    rows = [
        made("a", WINTER.upper()),
        made("b", source="2"),
        made("c", examples=["1", "2"]),
        made("d", WINTER.replace("große", "viel")),
        made("e", f"Meine Nachbarin sagte mir gestern auf der Treppe: {WINTER}"),
        made("f", source="g"),
        made("g", examples=["d"]),
        made("h", source="1"),
    ]
    direct = ["copy", "source", "example"]
    assert leaks(rows, CORPUS) == [*direct, "near copy", "near copy", "descendant", "descendant", None]
    assert leaks(rows, CORPUS, near=False) == [*direct, *[None] * 5]


def test_an_id_that_both_files_use_means_the_human_row():
    assert leaks([TRAIN, made("1", source="2"), made("a", source="1")], CORPUS) == [None, "source", None]


def test_rows_that_name_each_other_are_traced_once():
    rows = [made("a", examples=["b", "2"]), made("b", source="a")]
    assert leaks(rows, CORPUS) == ["example", "descendant"]
