from unittest.mock import Mock

import numpy as np
import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.lingmetrics.measures.syntax import passives, subordination
from truegain.lingmetrics.parsing.corpora import ParsedCorpora, model_for
from truegain.lingmetrics.parsing.parses import Parses
from truegain.lingmetrics.parsing.terms import Terms

# A sentence, its subordinate clauses and its passives.
GERMAN = [
    ("Die Regierung senkt die Steuern.", 0, 0),
    ("Wir werden die Steuern senken.", 0, 0),
    ("Wir haben die Steuern gesenkt.", 0, 0),
    ("Die Lage wird besser, und die Preise sinken.", 0, 0),
    ("Das Gesetz wurde gestern beschlossen.", 0, 1),
    ("Das Gesetz muss geändert werden.", 0, 1),
    ("Das Gesetz ist geändert worden.", 0, 1),
    ("Ich glaube, dass die Preise steigen.", 1, 0),
    ("Die Frau, die dort steht, ist Ministerin.", 1, 0),
    ("Ich frage mich, warum die Preise steigen.", 1, 0),
    ("Wir sparen, um die Schulden zu senken.", 1, 0),
    ("Ich weiß, dass das Gesetz geändert wurde, weil es schlecht war.", 2, 1),
]
ENGLISH = [
    ("The government lowers taxes.", 0, 0),
    ("We have lowered taxes, and prices are falling.", 0, 0),
    ("The law was passed yesterday.", 0, 1),
    ("I think that prices are rising.", 1, 0),
    ("The woman who stands there is a minister.", 1, 0),
    ("I know that the law has been changed because it was bad.", 2, 1),
]


@pytest.mark.parametrize(("cases", "model"), [(GERMAN, "de_core_news_sm"), (ENGLISH, "en_core_web_sm")])
def test_clauses_and_passives_are_counted_in_each_languages_own_labels(cases, model, monkeypatch):
    # The user's own cache keeps the English model between runs.
    monkeypatch.undo()
    corpora = [Corpus.of(Row(text=case[0]) for case in cases)]
    parsed = ParsedCorpora(corpora, model_for(corpora, None, cache=False), cache=False)
    rates = [subordination(parsed), passives(parsed)]
    found = [(case[0], *(rate.over(np.array([n])) for rate in rates)) for n, case in enumerate(cases)]
    assert parsed.parses.model.name == model
    assert found == cases


def rates_of(tokens, relations):
    """Subordinate clauses and passives in one sentence whose first token heads all the others."""
    names = ["ROOT", *tokens]
    terms = Terms(np.arange(len(names)), np.array([0, len(names)]), len(names), names.__getitem__)
    model = Mock(relations=frozenset(relations.split()), tags=frozenset())
    corpora = Mock(parses=Parses(terms, terms, terms, terms, terms, np.zeros(len(names), dtype=int), model))
    return tuple(rate and rate.over(np.array([0])) for rate in (subordination(corpora), passives(corpora)))


@pytest.mark.parametrize(
    ("tokens", "relations", "expected"),
    [
        (["ccomp:obj", "advcl:cmpr", "acl:relcl", "acl"], "acl acl:relcl ccomp:obj aux:pass", (3, 0)),
        (["acl", "expl:pass"], "acl advcl ccomp expl:pass", (1, None)),
        (["nsubj:pass"], "acl:relcl advcl nsubj:pass aux:pass", (0, 1)),
        (["nsubj:pass", "aux:pass"], "acl:relcl advcl nsubj:pass aux:pass", (0, 1)),
        (["subj"], "subj pred", (None, None)),
        # TIGER's passive is read from the tagger's participles, and this model has no tagger.
        (["rc", "oc"], "sb rc oc", (1, None)),
    ],
)
def test_the_models_labels_decide_what_is_counted_and_what_is_not_measured(tokens, relations, expected):
    assert rates_of(tokens, relations) == expected
