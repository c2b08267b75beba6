"""What `--model-labelled` teaches of a file, and what it never does."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.trainer.corpora import WORDS, easy, easy_rows
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer import Settings
from truegain.trainer.data.answer_files import with_answer_files
from truegain.trainer.data.selection import select

SECRET = "Die Regierung hat den ganzen Winter über keinen einzigen Plan für die Pflege vorgelegt."
NEW = {"text": "Ganz neu.", "probabilities": {"zorn": 0.5, "angst": 0.3, "mut": 0.2}, "predicted_by": "llm"}


def taught(*files, more=(), **settings):
    """The training data of the easy corpus and `more` rows, with a file for each list of answers."""
    corpus = easy([*easy_rows(), Row(text=SECRET, label="zorn", split="test"), *more])
    paths = [Path(f"answers{number}.jsonl") for number in range(len(files))]
    for path, rows in zip(paths, files, strict=True):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    data = select(corpus, None, Settings(**settings))
    return with_answer_files(data, paths, corpus.split(need_validation=True)) if files else data


def last(data):
    return data.targets.toarray()[-1]


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"probabilities": {"MUT": 0.2, "Zorn": 0.5, "angst": 0.3}}, [0.5, 0.3, 0.2]),
        ({"probabilities": {"mut": 0.6}}, [0.2, 0.2, 0.6]),
        ({"probabilities": {"mut": 1, "zorn": 1}}, [0.5, 0, 0.5]),
        ({"prediction": "angst"}, [0, 1, 0]),
        ({"prediction": "angst", "label": "mut"}, [0, 1, 0]),
        ({"prediction": "angst", "votes": {"no such label": 5}}, [0, 1, 0]),
    ],
)
def test_the_target_is_the_answer_however_it_is_written_and_never_the_rows_own_label(fields, target):
    data = taught([{"text": "Ganz neu.", **fields}])
    assert last(data) == pytest.approx(target)
    assert data.model_labelled.nonzero()[0].tolist() == [len(data.texts) - 1]


def test_with_several_labels_each_probability_stands_alone():
    rows = [
        {"text": "Nichts.", "prediction": []},
        {"text": "Beides.", "probabilities": {"mut": 0.9, "zorn": 0.8}},
    ]
    data = taught(rows, multi_label=True)
    assert data.targets.toarray()[-2:] == pytest.approx(np.array([[0, 0, 0], [0.8, 0, 0.9]]))


def test_answers_to_one_sentence_are_averaged_and_combined_with_the_coders_votes():
    coded = Row(text="Ganz neu!", votes={"zorn": 1, "mut": 3}, split="train")
    second = {"text": "ganz neu!", "prediction": "angst", "predicted_by": "other"}
    data = taught([NEW | {"text": coded.text}], [second], more=[coded])
    # The models' mean is 0.25, 0.65, 0.1, and the coders' shares are 0.25, 0, 0.75.
    assert last(data) == pytest.approx([0.25, 0.325, 0.425])
    assert (data.answers.combined, data.answers.models, data.model_labelled.any()) == (
        1,
        ["llm", "other"],
        False,
    )


def test_answers_to_held_out_rows_change_nothing_that_is_taught_or_validated():
    validation = [row.text for row in easy_rows() if row.split == "validation"]
    texts = [*validation, SECRET.upper(), SECRET.replace("Pflege", "Rente")]
    others = [
        *({"text": text, "prediction": "mut"} for text in texts),
        NEW | {"text": "Fremd.", "split": "test"},
    ]
    plain, data = taught([NEW]), taught([*others, NEW])
    assert (data.texts, data.validation_lines) == (plain.texts, taught().validation_lines)
    assert (data.targets != plain.targets).nnz == 0
    assert data.dropped == {"held out": len(validation) + 2, "leaking": 1}


def test_a_row_of_a_held_out_speech_is_left_out():
    held = Row(text="Aus der Rede.", label="mut", split="test", group="7", speech_id="7")
    data = taught([NEW | {"text": "Später im Text.", "speech_id": 7}, NEW | {"speech_id": 8}], more=[held])
    assert (data.texts[-1], data.model_labelled.sum(), data.dropped) == (NEW["text"], 1, {"leaking": 1})


def test_an_unlabelled_row_of_the_corpus_is_no_longer_counted_as_left_out_but_a_weightless_one_is():
    more = [Row(text=NEW["text"], split="train"), Row(text="Weg.", label="mut", split="train", weight=0)]
    data = taught([NEW, NEW | {"text": "Weg."}, {"text": "Offen."}], more=more)
    assert (data.model_labelled.sum(), data.dropped) == (1, {"weightless": 2, "unanswered": 1})


def test_a_rows_weight_and_the_class_weights_apply():
    rows = [{"text": f"Neu {word}.", "prediction": label} for label, word in WORDS.items()]
    assert taught([NEW | {"weight": 0.25}]).weights[-2:] == pytest.approx([1, 0.25])
    more = [Row(text=f"Wut Nummer {number}", label="zorn", split="train") for number in range(24)]
    assert taught(rows, more=more, class_weights=True).weights[-3:] == pytest.approx([0.5, 1, 1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "Ganz neu.", "label": "mut"}], "answers0.jsonl has no row with .* `synthgen label`"),
        ([{"text": "Ganz neu.", "prediction": "angts"}], 'answers0.jsonl.*"angts" .* Did you mean "angst"'),
        ([{"text": SECRET, "prediction": "mut"}], "every answer is to a validation or test row"),
        ([NEW, NEW | {"text": SECRET, "model_split": "train"}], "a model that has learned the test row"),
    ],
)
def test_a_file_that_cannot_be_taught_is_refused(rows, message):
    with pytest.raises(TruegainError, match=message):
        taught(rows)


def test_a_failed_check_of_the_model_that_answered_is_passed_on():
    assert taught([NEW | {"synthetic_check": "failed"}]).seen.synthetic_check == "failed"


def test_a_table_and_a_corpus_teach_the_same_as_jsonl():
    Path("answers.csv").write_text(
        "text,prediction,p_mut,p_zorn,p_angst\nGanz neu.,zorn,0.2,0.5,0.3\n", "utf-8"
    )
    corpus = easy().split(need_validation=True)
    for file in ("answers.csv", Corpus.of([Row(**NEW)])):
        data = with_answer_files(select(corpus, None, Settings()), [file], corpus)
        assert last(data) == pytest.approx([0.5, 0.3, 0.2])
