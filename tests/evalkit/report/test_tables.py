from tests.evalkit.predictions import answers, corpus
from truegain import evalkit


def test_tables_4_and_5_hold_each_models_scores():
    found = evalkit.score(corpus(answers(("fear", "fear", 40), ("joy", "fear", 10), ("joy", "joy", 10))))
    tables = evalkit.score_tables({"model 1": found})
    assert [cell[:5] for cell in tables["Table 4"].rows[0][1:]] == ["0.778", "0.900", "0.750", "0.833"]
    assert [(label, f1[:5]) for label, f1 in tables["Table 5"].rows] == [
        ("fear", "0.889"),
        ("joy †", "0.667"),
    ]
