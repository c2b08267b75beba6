"""How much narrower five folds make a study's intervals than one split does.

    uv run python -m benchmarks.study_folds DATA --work DIR

DATA holds the folder widmann. The corpus is 1,500 of its sentences, among them the examples of two requests
a class of synthetic_diverse.jsonl, whose rows are the synthetic ones. The pool is 2,000 further sentences,
which `benchmarks.replay_server` labels. Both studies are quick ones, and use the same answers.
"""

import argparse
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.replay_server import Replay, serve
from truegain import study, synthgen
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.report.terminal import print_blocks
from truegain.core.splits import seeded_rank

CODED, POOL, REQUESTS_A_CLASS = 1_500, 2_000, 2


def draw(widmann: Path) -> tuple[Corpus, Corpus, Corpus]:
    """The corpus, the synthetic rows and the pool."""
    whole = Corpus.load(widmann / "votes.csv")
    written = Corpus.load(widmann / "synthetic_diverse.jsonl", label_set=whole.label_set, synthetic=True)
    requests: dict[str | None, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in written.rows:
        requests[row.label][row.provenance.request if row.provenance else None].append(row)
    rows = [row for own in requests.values() for each in [*own.values()][:REQUESTS_A_CLASS] for row in each]
    examples = {id_ for row in rows if row.provenance for id_ in row.provenance.examples}

    shown = {each.row.id for each in whole.sentences if examples.intersection(row.id for row in each.rows)}
    drawn = sorted(whole.sentences, key=lambda each: (each.row.id not in shown, seeded_rank(each.row.id, 0)))
    coded = [
        row.replace(split="train" if each.row.id in shown else None)
        for each in drawn[:CODED]
        for row in each.rows
    ]
    pool = [Row(text=each.row.text) for each in drawn[CODED : CODED + POOL]]
    named = {"widmann-1500": coded, "generated": rows, "pool": pool}
    corpus, synthetic, uncoded = (Corpus(part, whole.label_set, name) for name, part in named.items())
    return corpus, synthetic, uncoded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    corpus, synthetic, pool = draw(options.data / "widmann")
    with serve(Replay.load(options.data / "widmann")) as url:
        settings = study.Settings(quick=True, generator=synthgen.Settings(models=("gpt-4o",), base_url=url))
        # The folds come first, since one split would show the LLM more examples.
        for folds in (5, 1):
            out = options.work / f"folds-{folds}"
            if folds == 1 and not out.exists():
                shutil.copytree(options.work / "folds-5", out)
            own = replace(settings, folds=folds)
            results = study.run_study(corpus, out, synthetic=synthetic, pool=pool, settings=own)
            print_blocks(results.screen)
            for each in results.findings:
                if each.effect:
                    gain = each.effect.vs_control.gain
                    width = gain.interval[1] - gain.interval[0]
                    print(f"{results.folds.count} folds, {each.name}: {width:.3f} wide", flush=True)


if __name__ == "__main__":
    main()
