"""How well coders agree with one another, and models with them, on one scale."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.core.scores import Floats
from truegain.evalkit.inputs.codes import Codes, has_answers, model_name
from truegain.evalkit.inputs.selection import failure_notes
from truegain.evalkit.results import Estimate, Result
from truegain.evalkit.stats.alpha import Coincidences, alphas
from truegain.evalkit.stats.bootstrap import Bootstrap, estimate


class Alpha(Result):
    alpha: Estimate | None
    """Krippendorff's alpha: 1 is perfect agreement, 0 that of chance. None where the codes never vary."""
    difference: Estimate | None = None
    """For a model: its alpha less the coders' own, on the texts that it answered and two or more coded."""


class Reliability(Result):
    overall: Alpha
    per_class: dict[str, Alpha]
    """Each class against the rest."""
    texts: int


class Agreement(Result):
    coders: Reliability | None
    """The coders with one another. None if no text was coded twice."""
    models: dict[str, Reliability]
    """Each model with a single coder."""
    summary: str
    notes: list[str]


def agreement(
    files: Sequence[Corpus], *, label_set: LabelSet | None = None, resamples: int = 2_000, seed: int = 0
) -> Agreement:
    """Measure agreement by Krippendorff's alpha for nominal codes, with 95% intervals.

    Args:
        files: A corpus with votes or with a row for each code, or one for each coder. Each that has
            predictions is a model. Their rows are matched by text.
        label_set: The classes. By default those of the codes.
        resamples, seed: Those of the bootstrap.
    """
    codes = Codes.read(files, label_set)
    classes, weight = codes.label_set.names, codes.weight
    bootstrap, paired = Bootstrap(codes.units, resamples, seed), codes.coders > 1
    among = Coincidences.among(codes.votes, codes.coders)
    notes = [SAMPLE_NOTE] * from_sample(codes.rows) + failure_notes(*files)

    def reliability(table: Coincidences, texts: Floats, beside: Coincidences | None = None) -> Reliability:
        shared = [each.weighted(weight * texts * paired) for each in (table, beside) if beside and each]
        tables = [table.weighted(weight * texts), *shared]
        draws = alphas(tables, bootstrap)
        own = _estimates(draws[0], tables[0].varied, (-1, 1))
        differences = _estimates(draws[1] - draws[2], shared[1].varied, (-2, 2)) if shared else []
        *each, overall = (
            Alpha(*values) for values in zip(own, differences or [None] * len(own), strict=True)
        )
        return Reliability(overall, dict(zip(classes, each, strict=True)), int(texts.sum()))

    models, predicted = {}, list(filter(has_answers, files))
    names = Counter(map(model_name, predicted))
    for file in predicted:
        chosen, given, remarks = codes.answers(file)
        name = model_name(file) if names[model_name(file)] == 1 else file.name
        models[name] = reliability(Coincidences.between(chosen, codes.votes, codes.coders), given, among)
        notes += remarks
    if not models and not paired.any():
        raise TruegainError(
            f"{codes.name}: no text has two codes. Give a file for each coder with the same texts, a column "
            'for each ("coder1", "coder2" and so on), or a model\'s predictions.'
        )
    coders = reliability(among, paired.astype(float)) if paired.any() else None
    if coders and (once := len(codes.rows) - coders.texts):
        notes.append(f"{codes.name}: texts with one code say nothing of the coders' agreement ({once:,}).")
    if picked := sum(row.purposive for row in codes.rows):
        notes.append(
            f"{codes.name}: {picked:,} texts were picked for doubt or rarity. The figures hold for these "
            "texts, and not for the corpus."
        )
    sentences = [f"The coders agree with one another at {_alpha(coders)}."] if coders else []
    sentences += [_comparison(name, model) for name, model in models.items()]
    return Agreement(coders, models, " ".join(sentences), notes)


def _estimates(draws: Floats, defined: Sequence[bool], bounds: tuple[float, float]) -> list[Estimate | None]:
    return [
        estimate(own, bounds) if can else None for own, can in zip(np.transpose(draws), defined, strict=True)
    ]


def _alpha(found: Reliability) -> str:
    alpha = found.overall.alpha
    if alpha is None:
        return "an alpha that is undefined, since every code is the same"
    low, high = alpha.interval
    return f"an alpha of {alpha:z.2f} (95% interval {low:z.2f} to {high:z.2f}, {found.texts:,} texts)"


def _comparison(name: str, model: Reliability) -> str:
    sentence = f"{name} agrees with a coder at {_alpha(model)}"
    if (difference := model.overall.difference) is None:
        return f"{sentence}."
    low, high = difference.interval
    how = (
        "better than" if low > 0 else "less well than" if high < 0 else "not measurably better or worse than"
    )
    return f"{sentence}, {how} another coder does ({difference:+z.2f}, from {low:+z.2f} to {high:+z.2f})."
