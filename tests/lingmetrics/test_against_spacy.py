"""The figures of a whole comparison, against the same figures worked out plainly from spaCy's parses."""

import statistics
from collections import Counter

import pytest
from apted import APTED
from apted.helpers import Tree
from lexicalrichness import LexicalRichness
from scipy.spatial.distance import jensenshannon

from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.text.spelling import Spelling
from truegain.lingmetrics import compare, ensure_model
from truegain.lingmetrics.parsing.spelling import respelled


@pytest.fixture(scope="module")
def corpora(halves):
    plain = (
        [row for row in half.rows if respelled(row.text, Spelling(), "de") == row.text] for half in halves
    )
    human, synthetic = plain
    rewritten = [
        row.replace(provenance=Provenance(source=source.id))
        for row, source in zip(synthetic[:60], human, strict=False)
    ]
    return Corpus.of(human[:100]), Corpus.of(rewritten)


@pytest.fixture(scope="module")
def docs(corpora):
    import spacy

    nlp = spacy.load(ensure_model("de").source, exclude=["ner"])
    return [list(nlp.pipe(row.text for row in corpus.rows)) for corpus in corpora]


@pytest.fixture
def result(corpora, alike):
    return compare(*corpora, pairs=100).to_dict()


def lemmas(docs):
    return [token.lemma_.lower() for doc in docs for token in doc if not token.is_punct]


def distance(first, second):
    def below(token):
        return Tree(token.dep_, *map(below, token.children))

    def tree(doc):
        roots = [below(sentence.root) for sentence in doc.sents]
        return roots[0] if len(roots) == 1 else Tree("virtual", *roots)

    return APTED(tree(first), tree(second)).compute_edit_distance()


def test_vocabulary(result, corpora, docs):
    for side, own in zip(("original", "synthetic"), docs, strict=True):
        oracle = LexicalRichness(lemmas(own), preprocessor=None, tokenizer=None)
        assert result["ttr"][side] == pytest.approx(oracle.ttr)
        assert result["mattr"][side] == pytest.approx(oracle.mattr(100))
        assert result["mtld"][side] == pytest.approx(oracle.mtld(0.72))
    assert len(result["jaccard"]) > 5
    for label, value in result["jaccard"].items():
        a, b = (
            set(lemmas(doc for doc, row in zip(own, corpus.rows, strict=True) if row.label == label))
            for own, corpus in zip(docs, corpora, strict=True)
        )
        assert value == pytest.approx(len(a & b) / len(a | b))


def test_pos_divergence(result, docs):
    for name, n in (("bigram", 2), ("trigram", 3)):
        p, q = (
            Counter(" ".join(t.pos_ for t in d[i : i + n]) for d in own for i in range(len(d) - n + 1))
            for own in docs
        )
        expected = jensenshannon([p[key] for key in p + q], [q[key] for key in p + q], base=2) ** 2
        assert result["pos_jsd"][name] == pytest.approx(expected)
        for ngram, shares in result["pos_ngrams"][name].items():
            assert list(shares.values()) == pytest.approx([p[ngram] / p.total(), q[ngram] / q.total()])


def test_structure(result, docs):
    sentences = [sentence for doc in docs[0] for sentence in doc.sents]
    words = [token for doc in docs[0] for token in doc if not token.is_punct]
    expected = {
        "row_length": len(words) / len(docs[0]),
        "sentence_length": len(words) / len(sentences),
        "tree_depth": statistics.mean(max(len(list(t.ancestors)) for t in each) for each in sentences),
        "dependency_distance": statistics.mean(abs(t.i - t.head.i) for t in words if t.head != t),
    }
    assert {key: result["structure"]["original"][key] for key in expected} == pytest.approx(expected)


def test_the_distance_of_rewrites_to_their_sources(result, docs):
    expected = [distance(*pair) for pair in zip(*docs, strict=False)]
    q1, median, q3 = statistics.quantiles(expected, method="inclusive")
    summary = [result["source_ted"][key] for key in ("pairs", "mean", "std", "q1", "median", "q3")]
    assert summary == pytest.approx(
        [60, statistics.mean(expected), statistics.stdev(expected), q1, median, q3]
    )


def test_random_pairs_stay_within_a_label(corpora, docs, alike):
    labelled = [
        Corpus.of(Row(text=row.text, label=label) for row, label in zip(corpus.rows, "abc", strict=False))
        for corpus in corpora
    ]
    result = compare(*labelled, pairs=300)
    expected = {label: distance(*pair) for label, *pair in zip("abc", *docs, strict=False)}
    assert {label: own.ted.mean for label, own in result.labels.items()} == expected
    weighted = sum(expected[label] * own.ted.pairs for label, own in result.labels.items())
    assert result.to_dict()["ted"]["mean"] == pytest.approx(weighted / 300)
