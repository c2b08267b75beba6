"""The pool as a source of training rows: which of its rows are used, and who is to label them."""

from collections import Counter
from dataclasses import dataclass, replace

from truegain import synthgen
from truegain.core.contract import Row, Split, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.splits import seeded_rank
from truegain.core.storage.jsonl import write_rows
from truegain.study.data.answers import Answers, BoughtAnswers, is_answered
from truegain.study.data.folder import StudyFolder, stored_rows
from truegain.study.data.pool import Pool, RowFile, bare, distinct, read_rows, sentence_key
from truegain.study.settings import Settings


@dataclass(frozen=True)
class PoolSource:
    corpus: Corpus
    folder: StudyFolder
    pool: Pool
    picked: list[Row]
    """The pool's rows that are to be trained on."""
    coded: list[Row]
    """Training sentences whose coders' votes are to be joined by the model's answer."""
    answers: Answers | None
    """None where there is no model to ask, which leaves self-training."""
    barred: list[Row]
    """The pool's rows that the settings bar by their ids."""

    @property
    def is_bought(self) -> bool:
        return isinstance(self.answers, BoughtAnswers)

    def held_out(self, split: Split) -> list[Row]:
        return [row for row in self.corpus.rows if row.labelled and row.split == split]

    @property
    def to_label(self) -> dict[str, list[Row]]:
        """The rows that the LLM is asked about, in the order of their use, in case the cap is reached."""
        return {
            "validation": self.held_out("validation"),
            "pool": self.picked,
            "test": self.held_out("test"),
            "coded training": self.coded,
        }

    def check(self, *, key_needed: bool) -> "synthgen.CostEstimate | None":
        """Raise what labelling would, without writing or buying. Returns what the lacking answers take."""
        if not isinstance(self.answers, BoughtAnswers):
            return None
        parts = self.to_label
        wanted = [row for rows in parts.values() for row in rows]
        expected = self.answers.estimate(wanted, key_needed=key_needed)
        trial = self.answers.estimate(parts["validation"], key_needed=key_needed)
        if trial.blocked:
            raise TruegainError(f"The LLM would label no row: {trial.blocked}.")
        if not trial.within_cap:
            cost = "" if trial.cost is None else f", which takes about {synthgen.usd(trial.cost)}"
            raise TruegainError(
                f"--max-cost would run out before the LLM has labelled the validation rows{cost}, so no row "
                "of the pool would be labelled. Raise it."
            )
        part_of = {sentence_key(row): part for part, rows in reversed(parts.items()) for row in rows}
        # The prompt's examples are sent too, and belong to no part.
        sent = Counter(part_of.get(sentence_key(Row(text=row["text"]))) for row in expected.sources)
        return replace(expected, rows={part: sent[part] for part in parts if sent[part]})

    def keep_picks(self) -> None:
        """Record the picks, so that no later run picks others and pays for those too."""
        if self.is_bought:
            write_rows(self.folder.picked, distinct([*_earlier_picks(self.folder), *self.picked]))


def plan_pool(
    corpus: Corpus,
    pool: RowFile | None,
    model_labelled: RowFile | None,
    folder: StudyFolder,
    settings: Settings,
) -> PoolSource | None:
    """The source that the given answers make, or else the `pool`. None if there is neither."""
    if model_labelled is not None:
        if pool is not None:
            notice("The answers are given, so their texts stand for the pool, and no labels are bought.")
        return _given(corpus, model_labelled, folder)
    if pool is None:
        return None
    name, rows = read_rows(pool)
    usable = Pool.of(name, rows, corpus)
    usable.require_rows()
    picked = usable.picked(corpus, settings.pool_rows, _earlier_picks(folder), settings.seed)
    if not settings.names_llm:
        notice(
            "No LLM is named, so the pool serves for self-training alone. To have it labelled, add --model."
        )
        return PoolSource(corpus, folder, usable, picked, [], None, [])
    bars = set(settings.generator.barred_rows).difference(row.id for row in corpus.rows)
    barred = [bare(row) for row in rows if (row.id or derived_id(row.text)) in bars] if bars else []
    # These two settings are meant for writing rows, which wants variety.
    labeller = replace(settings.generator, temperature=None, per_request=None)
    answers = BoughtAnswers(corpus, folder, labeller, barred)
    shown = set(map(sentence_key, answers.examples))
    coded = [row for row in coded_rows(corpus) if sentence_key(row) not in shown]
    coded.sort(key=lambda row: seeded_rank(row.id, settings.seed))
    return PoolSource(corpus, folder, usable, picked, coded[: settings.pool_rows], answers, barred)


def _given(corpus: Corpus, file: RowFile, folder: StudyFolder) -> PoolSource:
    name, rows = read_rows(file)
    if not any(map(is_answered, rows)):
        raise TruegainError(
            f'{name} has no row with "probabilities" or a "prediction". Give a file that `synthgen label` '
            "or `trainer predict` wrote, or give this one with --pool."
        )
    answers = Answers(name, rows, corpus)
    own = {sentence_key(row) for row in corpus.rows if row.labelled}
    pool = Pool.of(name, [row for row in rows if sentence_key(row) not in own], corpus)
    picked, coded = answers.to(pool.rows), answers.to(coded_rows(corpus))
    if not coded:
        replace(pool, rows=picked).require_rows()
    return PoolSource(corpus, folder, pool, list(map(bare, picked)), list(map(bare, coded)), answers, [])


def coded_rows(corpus: Corpus) -> list[Row]:
    """The training sentences that a model's answers may be joined to."""
    clean = corpus.audit.clean(corpus.training)
    return distinct(bare(row) for row in clean if row.labelled and row.weight and row.text.strip())


def _earlier_picks(folder: StudyFolder) -> list[Row]:
    return stored_rows(folder.picked) or []
