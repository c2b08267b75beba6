"""Every command that guards or reports finds the same rows leaking."""

import random

import pytest

from tests.sentences import made_up, rewritten
from truegain import evalkit
from truegain.core.checks import check
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.variants import balance
from truegain.study.data.allocation import allocate
from truegain.synthgen.filters.sources import SourceRows
from truegain.trainer.data.selection import select
from truegain.trainer.settings import Settings

SPLITS = ["train"] * 5 + ["validation", "test"]


def planted(seed):
    """A split corpus and synthetic rows, with leaks of every route at random, and the texts of the leaks."""
    rng, fresh = random.Random(seed), iter(made_up(2000, seed=seed))
    labels = ["other"] * 9 + ["fear"]
    human = [
        Row(id=f"h{n}", text=next(fresh), label=labels[n % 10], split=SPLITS[n % 7], group=f"g{n}")
        for n in range(420)
    ]
    held = rng.sample([row for row in human if row.split != "train"], 40)
    safe = {"examples": ["h0"]}
    by_wording = [
        lambda row: {"text": row.text.upper()},
        lambda row: {"text": f"Ja, {row.text}"},
        lambda row: {"text": f"{next(fresh)} {row.text}"},
        lambda row: {"text": next(fresh), "group": row.group},
    ]
    by_origin = [
        lambda row: {"text": next(fresh), "provenance": {"source": row.id}},
        lambda row: {"text": next(fresh), "provenance": {"examples": ["h1", row.id]}},
        lambda row: {"text": rewritten(row.text, rng), "provenance": None},
    ]
    coded = [
        Row(id=f"c{n}", label="fear", split="train", **rng.choice(by_wording)(row))
        for n, row in enumerate(held[:10])
    ]
    made = [{"provenance": safe} | rng.choice(by_wording + by_origin)(row) for row in held[10:]]
    made += [{"text": next(fresh), "provenance": {"source": id_}} for id_ in ("s0", "s30", "c0")]
    leaking = {row.text for row in coded} | {fields["text"] for fields in made}
    made += [{"text": next(fresh), "provenance": rng.choice([safe, None])} for _ in range(40)]
    synthetic = [Row(id=f"s{n}", label="fear", origin="synthetic", **fields) for n, fields in enumerate(made)]
    return Corpus.of(human + coded), Corpus.of(rng.sample(synthetic, len(synthetic))), leaking


@pytest.mark.parametrize("seed", range(8))
def test_all_commands_agree_on_which_rows_leak(seed):
    corpus, synthetic, leaking = planted(seed)
    human, made = {row.text for row in corpus.rows if row.split == "train"}, {r.text for r in synthetic.rows}
    clean = (human | made) - leaking

    assert {row.text for row in evalkit.leakage(corpus, corpus, synthetic=synthetic).leaking} == leaking
    assert set(select(corpus, synthetic, Settings()).texts) == clean
    assert {row.text for row in balance(corpus, "2a", synthetic=synthetic.rows).train} == clean
    assert {row.text for row in allocate(corpus, synthetic.rows).usable} == made - leaking
    sources = SourceRows(corpus).of
    assert {row.text for row in sources("other") + sources("fear")} == human - leaking
    counts = {finding.code: finding.count for finding in check(corpus, synthetic=synthetic.rows)}
    assert counts["training_leak"] == len(leaking & human)
    assert counts["synthetic_leak"] + counts.get("synthetic_close", 0) == len(leaking & made)
