"""What a study did, with its own numbers, in paragraphs for the user's paper."""

from collections import Counter
from statistics import fmean

from truegain import synthgen
from truegain.core.contract import SPLITS
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.study.arms.design import SELF_TRAINING
from truegain.study.arms.trial import PoolRows
from truegain.study.data.sources import RowSource
from truegain.study.data.split import sentence_counts, split_sizes
from truegain.study.report import coders, first_screen
from truegain.study.report import references as cite
from truegain.study.report.results import Results
from truegain.study.report.words import counted, encoder_name, kind_of_model, listed, quoted, with_interval
from truegain.study.settings import SMALL_ENCODER, Settings
from truegain.trainer import Settings as TrainerSettings

_ENCODERS = {TrainerSettings.encoder: cite.XLM_R, SMALL_ENCODER: cite.MINILM}
_MADE = {
    "few-shot": "written by {} from prompts with coded examples",
    "paraphrase": "paraphrased from coded texts by {}",
    "back-translation": "translated from coded texts into another language and back by {}",
    "replace": "made from coded texts by replacing words with {}",
}
_CHECKS = {
    None: "",
    "untraced": "Not all of them could be traced to the texts that they were made from. They passed a test "
    "of independence from the held-out texts, which can miss a loose rewrite.",
    "failed": "They failed a test of independence from the held-out texts, so scores of models that learned "
    "them are too high, and no gain is claimed for them.",
}


def paragraphs(results: Results) -> list[str]:
    """The data, the added rows, the models and the evaluation."""
    added = [*(_pool(results, results.pool) if results.pool else ()), *map(synthetic, results.sources)]
    parts = [[corpus(results.corpus), *_split(results)], added, _models(results), _evaluation(results)]
    return [text for sentences in parts if (text := " ".join(filter(None, sentences)))]


def outcome(results: Results) -> str:
    """The verdicts, and how good the recommended model is."""
    winner, scored = results.winner, results.scored
    model = (
        f"The model that we use is a {kind_of_model(winner)} ({quoted(winner.arm.name)}). "
        f"{'In cross-validation, models made in this way have' if scored.folds > 1 else 'It has'} a "
        f"macro-F1 of {with_interval(scored.best_run.test.macro_f1)}"
        f"{' on the standard split' * (scored.folds < results.folds.count)}."
    )
    agreement = [coders.summary(results.agreement)] if results.agreement else []
    return " ".join([*first_screen.verdicts(results, results.findings), model, *agreement])


def corpus(coded: Corpus, *, by_vote: bool = False) -> str:
    """`by_vote` says that every vote is scored, so that ties are not left out."""
    sizes = sum(sentence_counts(coded).values(), Counter())
    (largest, most), *_, (smallest, fewest) = 2 * sorted(
        ((name, sizes[name]) for name in coded.label_set.names), key=lambda each: -each[1]
    )
    labels = {
        "votes": " Where coders differed, a text's class is the one with most votes."
        + f" Ties ({counted(sizes[None], 'text')}) were not scored." * bool(sizes[None] and not by_vote),
        "multi": " A text can belong to several classes.",
    }
    return (
        f"The corpus has {len(coded.sentences):,} distinct coded texts in {len(coded.label_set.names)} "
        f"classes, from {most:,} texts of “{largest}” to {fewest:,} of “{smallest}”."
        + labels.get(coded.kind, "")
        + f" {SAMPLE_NOTE}" * from_sample(coded.rows)
    )


def synthetic(source: RowSource) -> str:
    rows = source.rows
    made = Counter((row.provenance.method, row.provenance.model) for row in rows.usable if row.provenance)
    ways = (
        _MADE[how].format(by or "a language model") for (how, by), _ in made.most_common() if how in _MADE
    )
    classes = {label for row in rows.usable for label in row.counts}
    dropped = sum(rows.dropped.values())
    sentences = [
        f"We tried {counted(len(rows.usable), 'synthetic text')} for {counted(len(classes), 'class')}"
        + f" (“{source.name}”)" * source.named
        + (f", {how}" if (how := listed(dict.fromkeys(ways), "or")) else "")
        + f"{_cost(source.cost)}.",
        "Their labels were taken as given, and no person checked them.",
        f"We had left out {dropped:,} more that repeated another text, leaked a held-out one, or lacked a "
        "single label." * bool(dropped),
        _CHECKS[rows.check],
    ]
    return " ".join(filter(None, sentences))


def fine_tuning(settings: Settings) -> str:
    return (
        f"{encoder(settings.encoder)} for at most {settings.steps:,} steps of {settings.batch_size} texts, "
        "and kept the weights with the lowest log loss on the validation texts"
    )


def encoder(name: str) -> str:
    return f"{name} {_ENCODERS[name]}" if name in _ENCODERS else encoder_name(name)


def _split(results: Results) -> list[str]:
    sizes, leaking = results.sizes, int(results.corpus.audit.leaking.sum())
    how = "keeping the split that it came with"
    if not results.own_split:
        grouped = any(row.group for row in results.corpus.rows)
        how = f"stratified by class, with {'each group' if grouped else 'copies and near copies'} in one part"
    parts = (
        f"{sizes['train']:,} training, {sizes['validation']:,} validation and {sizes['test']:,} test texts"
    )
    if results.folds.count > 1:
        return [*_folds(results, how), f"The model that we use was trained on a standard split into {parts}."]
    return [
        f"We divided it into {parts}, {how}.",
        f"We left out {counted(leaking, 'training row')} that resembled a held-out text or shared its group."
        * bool(leaking),
    ]


def _folds(results: Results, how: str) -> list[str]:
    folds, sizes = results.folds, [split_sizes(part.corpus) for part in results.folds.parts]
    train, validation, test = (fmean(each[split] for each in sizes) for split in SPLITS)
    untested = results.sizes.total() - sum(each["test"] for each in sizes)
    weighted = any(row.sampling_weight for row in folds.tested)
    return [
        f"We cross-validated in {folds.count} folds, {how}. On average a fold trained on {train:,.0f} texts, "
        f"validated on {validation:,.0f} and tested {test:,.0f}.",
        f"No fold tested the {counted(untested, 'text')} that always had to train, such as those that an "
        "LLM was shown as examples." * bool(untested),
        "The tested texts of a class were weighted to stand for the whole class."
        * (untested > 0 and weighted),
        "A synthetic text that was made from a fold's held-out text, or resembled one, was left out of that "
        "fold." * bool(results.sources),
    ]


def _pool(results: Results, rows: PoolRows) -> list[str]:
    source, answers = rows.source, rows.source.answers
    usable, picked = len(source.pool.rows), len(source.picked)
    once = " of the standard split" * (results.folds.count > 1)
    sentences = [f"We had a pool of {counted(usable, 'uncoded text')}, none of which copied a coded one."]
    if picked < usable and (source.is_bought or not answers):
        sentences.append(
            f"A TF-IDF model of the training texts{once} picked {picked:,} that were likely to be of a small "
            "class."
        )
    if answers:
        llm = listed(answers.models) or "a model"
        if (trial := rows.trial) and (found := trial.difference):
            scored = (
                "that it answered and whose votes were not tied"
                if trial.by_votes
                else "rows that it answered"
            )
            sentences.append(
                f"We tried {llm} as a coder on the validation texts{once}. On the {trial.scored:,} {scored}, "
                "its macro-F1 was "
                f"{found.augmented:.3f}, against {found.baseline:.3f} for a model of the coded texts."
            )
        if trial and trial.failure:
            sentences.append(f"It failed this trial ({trial.failure}), so no model learned its labels.")
        elif rows.taught:
            asked = ", from the classes and coded examples," * source.is_bought
            coded = "the" if results.folds.count > 1 else f"the {len(rows.coded):,}"
            sentences += [
                f"The labels that {llm} gave{asked} to {len(rows.picked):,} texts of the pool were learned "
                "as probabilities.",
                f"For {coded} coded training texts that it had answered, its answer was averaged with the "
                "coders'." * bool(rows.coded),
                f"In all it answered {counted(answers.texts, 'text')}, {answers.coded_texts:,} of them coded"
                f"{_cost(rows.cost)}.",
                "No person checked these labels, and none served as a test label.",
            ]
    if SELF_TRAINING in results.arms:
        sentences.append(
            "In self-training, the pool's texts were labelled by a model of the coded texts alone."
        )
    return sentences


def _models(results: Results) -> list[str]:
    settings, crossed = results.settings, results.folds.count > 1
    controls = listed(quoted(name) for name, each in results.screened.items() if each.arm.is_control)
    times = f"with {counted(settings.seeds, 'seed')}{' of its own in each fold' if crossed else ' each'}"
    return [
        f"The controls, which learn no synthetic text and no LLM's labels, were {controls}.",
        "Apart from TF-IDF, we fitted them, and each way to use further texts, as logistic regressions "
        f"(linear heads) on character n-grams and on the frozen embeddings of {encoder(settings.encoder)}.",
        f"Of {listed(map(encoder_name, results.encoders))}, this encoder had given the plain control the "
        f"lowest validation log loss{' on the standard split' * crossed}." * bool(results.encoders),
        f"The best control among the heads, and the best way to use each source of texts, were chosen "
        f"{'within each fold, ' * crossed}by their log loss on the validation texts.",
        ""
        if settings.quick
        else f"For the model that we use, we then fine-tuned {fine_tuning(settings)}."
        if settings.only_winner
        else f"For these, we then fine-tuned {fine_tuning(settings)}, {times}.",
    ]


def _evaluation(results: Results) -> list[str]:
    control, measured = results.choice.control, next(iter(results.linguistics.values()), None)
    pooled = "the pooled out-of-fold predictions for " * (control.folds > 1)
    spread = "seeds" if len(control.runs) > 1 else "folds" * (control.folds > 1 and not control.linear_head)
    return [
        f"We measured macro-F1 on {pooled}{control.best_run.test.rows:,} coded test texts, before any "
        "quantisation.",
        "A source's true gain is the difference in macro-F1 to the best control.",
        f"Its 95% interval is that of a paired Bayesian bootstrap {cite.BOOTSTRAP} over texts and groups"
        + f", with the variance between {spread} added" * bool(spread)
        + ".",
        "We say that a source helps only if it clearly beats every control"
        + ": as a fine-tuned model those that were fine-tuned on the same texts, and as a linear head the "
        "others" * (not control.linear_head) + ".",
        f"Tests of single classes were corrected for their number {cite.HOLM}.",
        "To express gains in coded texts, we fitted linear heads on parts of the training texts, and "
        "extended their learning curve by a power law." * bool(results.curve),
        f"Agreement with the coders is Krippendorff's alpha {cite.ALPHA}." * bool(results.agreement),
        (
            f"We compared synthetic with coded texts by their lexical diversity, as MATTR {cite.MATTR} and "
            f"MTLD {cite.MTLD}, by the Jensen-Shannon divergence {cite.JSD} of their parts of speech, and by "
            f"the edit distance of their syntax trees {cite.TREES}."
        )
        * bool(measured),
        f"The study ran in {cite.software()}, which builds on a published design {cite.PAPER}.",
    ]


def _cost(usd: float | None) -> str:
    return f", at a cost of {synthgen.usd(usd)}" if usd else ""
