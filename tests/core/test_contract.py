import json

import pytest

from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet


def corpus_with(*labels, **options):
    return Corpus.of((Row(text=f"Satz {i}", label=label) for i, label in enumerate(labels)), **options)


def test_other_fields_pass_through_and_no_default_is_added():
    line = {"text": " Schön ", "votes": {"joy": 3}, "party": None, "meta": {"year": 2019}}
    assert json.loads(Row.model_validate(line).to_json()) == line


def test_derived_ids_count_occurrences_and_avoid_given_ones():
    rows = [Row(text="Ja"), Row(text="Nein", id=derived_id("Ja", occurrence=1)), Row(text="Ja")]
    ids = [row.id for row in Corpus.of(rows).rows]
    assert ids == [derived_id("Ja", occurrence=n) for n in range(3)]


def test_a_repeated_id_is_refused():
    with pytest.raises(TruegainError, match='row 2: the id "7" is already that of row 1'):
        Corpus.of([Row(text="Ja", id="7"), Row(text="Nein", id="7")])


def test_emotions_are_known_in_german_and_keep_the_papers_order():
    corpus = corpus_with("Keine Emotion", "ÄRGER", "angst")
    assert [row.label for row in corpus.rows] == ["no emotion", "anger", "fear"]
    assert corpus.label_set.names == ["fear", "anger", "no emotion"]
    assert corpus.label_set.neutral == "no emotion"


def test_other_labels_are_taken_as_they_stand_with_letter_case_merged():
    corpus = corpus_with("Wirtschaft", "wirtschaft ", "Wirtschaft", "Angst")
    assert corpus.label_set.names == ["Angst", "Wirtschaft"]
    assert corpus.rows[1].label == "Wirtschaft"


def test_a_slip_is_pointed_at():
    with pytest.raises(TruegainError, match=r'row 3: the label "Agnst" .* Did you mean "Angst"'):
        corpus_with("Angst", "Freude", "Agnst")


def test_a_label_set_file_fixes_order_and_aliases(tmp_path):
    path = tmp_path / "labels.toml"
    path.write_text('[[labels]]\nname = "pro"\naliases = ["dafür"]\n[[labels]]\nname = "contra"', "utf-8")
    corpus = corpus_with("Dafür", label_set=LabelSet.load(path))
    assert (corpus.label_set.names, corpus.rows[0].label) == (["pro", "contra"], "pro")


def test_english_text_with_emotion_labels_is_english(sample):
    english = Corpus.of([Row(text="I am so afraid of what the coming winter will bring.", label="fear")])
    assert (english.language, sample.language) == ("en", "de")
