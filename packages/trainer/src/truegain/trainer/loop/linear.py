"""From training data to a linear head: its features, the search for its penalties, and its folder."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from truegain.classifier import Classifier
from truegain.classifier.manifest import MANIFEST
from truegain.classifier.windows import TOKENIZER, pool_windows
from truegain.core.contract import Row
from truegain.core.storage.files import write_json, write_text
from truegain.core.storage.fingerprints import array_fingerprint
from truegain.core.text.scripts import is_unspaced
from truegain.core.text.spelling import Spelling
from truegain.trainer.data.batches import Examples
from truegain.trainer.data.selection import TrainingData
from truegain.trainer.data.tokens import Tokens, compile_spelling
from truegain.trainer.folder.card import protect_card, write_card
from truegain.trainer.folder.files import CONFIG, model_errors
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.writing import replacing, workspace
from truegain.trainer.loop.outcome import describe, inherited, warn, write_derived
from truegain.trainer.loop.steps import Collapsed
from truegain.trainer.loop.validation import Round, Validator
from truegain.trainer.model import pretrained
from truegain.trainer.model.devices import best_device
from truegain.trainer.model.embeddings import Embedder, encoder_version, load_frozen
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.model.linear import LinearHead, SpelledTokenizer, vocabulary_of
from truegain.trainer.model.ngrams import Ngrams, count_ngrams
from truegain.trainer.model.regression import Coefficients, Matrix, Regression
from truegain.trainer.model.rule import calibration, log_loss
from truegain.trainer.model.weights import marked_predictions
from truegain.trainer.settings import Settings

# The lengths of the n-grams. Without spaces, as in Chinese, a word may have just one or two characters.
_ORDERS = (4,)
_UNSPACED_ORDERS = (1, 2, 3)
_MOST_NGRAMS = 100_000
_MOST_WEIGHTS = 2_000_000
# The penalties of the embeddings and of the n-grams start here, and move by a factor, so often at most.
_FIRST_PENALTIES = np.array([1.0, 1.0])
_FACTOR = 3.0
_REACH = 5
# A move must lower the validation log loss by this much.
_LEAST_GAIN = 5e-4
# In place of two stages, the rows that the second would leave out count this much.
_FIRST_STAGE_WEIGHT = 0.5

Place = tuple[int, int]


@dataclass(frozen=True)
class LinearModel:
    """A fitted linear head, in memory."""

    training: Training
    """Its validation scores, penalties and counts of rows."""
    classifier: Classifier = field(repr=False)
    """It answers texts."""
    _head: LinearHead = field(repr=False)
    _data: TrainingData = field(repr=False)
    _files: "_EncoderFiles" = field(repr=False)
    _round: Round = field(repr=False)

    @model_errors()
    def predict(self, rows: Sequence[Row]) -> list[Row]:
        """The rows with the fields that `predict_with_weights` adds."""
        return marked_predictions(self.classifier, rows, self._data.seen, self.training)


@dataclass(frozen=True)
class _EncoderFiles:
    tokenizer: dict[str, str]
    config: dict[str, Any]
    max_length: int

    @property
    def vocabulary(self) -> SpelledTokenizer:
        return vocabulary_of(self.tokenizer[TOKENIZER], self.max_length)


def fit_head(prepare: Callable[[Settings], TrainingData], settings: Settings, started: float) -> LinearModel:
    """Fit a head and its rule. `started` is the `time.monotonic()` from which the record counts."""
    if not settings.refit:
        return _fit_head(prepare(settings), settings, started)
    first = fit_head(prepare, replace(settings, refit=False), started)
    model, earlier = _fit_head(prepare(settings), settings, started, first), first.classifier
    scores = inherited(model._data, lambda texts: earlier.manifest.decide(earlier.logits(texts)))
    return replace(model, training=replace(model.training, inherited=scores))


def _fit_head(
    data: TrainingData, settings: Settings, started: float, forerunner: LinearModel | None = None
) -> LinearModel:
    """With a `forerunner`, its penalties and its rule are taken over."""
    hardware = Hardware(best_device())
    warn(data, hardware)
    files = _encoder_files(*encoder_version(settings.encoder), data.spelling)
    embedder, vocabulary = Embedder.of(settings.encoder), files.vocabulary
    examples = Examples.of(Tokens.of(data.texts, vocabulary.windows), data)
    validation = Tokens.of(data.validation_texts, vocabulary.windows)
    weights = _weights(examples, settings)
    embedded, held_embedded = embedder.embed(examples.tokens), embedder.embed(validation)
    orders = _UNSPACED_ORDERS if is_unspaced(data.texts) else _ORDERS
    counts = count_ngrams(examples.tokens, vocabulary.letters, orders)
    ngrams = Ngrams.of(counts, min(_MOST_NGRAMS, _MOST_WEIGHTS // len(data.labels)))
    held_ngrams = ngrams.features(count_ngrams(validation, vocabulary.letters, orders))
    sizes = np.bincount(validation.owners).tolist()

    def held_logits(coefficients: Coefficients) -> Any:
        logits = coefficients.logits(held_embedded, held_ngrams)
        return pool_windows(logits, sizes, multi_label=data.multi_label)

    fits: dict[Place, tuple[Coefficients, float]] = {}

    def judge(place: Place) -> float:
        fits[place] = regression.fit(*_penalties(place))
        logits = held_logits(fits[place][0])
        return log_loss(logits, calibration(logits, data.gold, data.prior), data.gold, data.prior)

    # The products are too small to share among threads, and so the result cannot depend on their number.
    with threadpool_limits(1):
        taught = (embedded, ngrams.features(counts), examples.targets, weights)
        regression = Regression(*taught, multi_label=data.multi_label, partial=examples.partial)
        if forerunner:
            penalties, best = list(forerunner.training.penalties.values()), forerunner._round
            coefficients = regression.fit(*penalties)[0]
        else:
            place = _descend(judge)
            (coefficients, loss), penalties = fits[place], _penalties(place)
            validator = Validator(data, fits_rule=settings.recipe == "default")
            best = validator(held_logits(coefficients), step=0, loss=loss)
    if not best.tells_apart:
        raise Collapsed(
            "The linear head gives every validation text the same answer, so no model was saved. "
            "Check the labels, or add rows."
        )
    head = LinearHead(embedder, vocabulary, orders, ngrams, coefficients).with_rule(best.rule)
    manifest = data.manifest(files.max_length, best.offsets)
    described = [settings.to_dict(), asdict(manifest), embedder.digest, data.dropped]
    run = describe(
        data,
        [best],
        best,
        model=Path(),
        settings=settings,
        learning_rate=0.0,
        hardware=str(hardware),
        steps=0,
        seconds=time.monotonic() - started,
        fingerprint=array_fingerprint(described, examples.tokens.ids, *vars(head.coefficients).values()),
    )
    run = replace(run, penalties=dict(zip(("embeddings", "ngrams"), penalties, strict=True)))
    return LinearModel(run, Classifier(manifest, vocabulary.windows, head), head, data, files, best)


def train_head(
    prepare: Callable[[Settings], TrainingData], settings: Settings, out: Path, started: float
) -> Training:
    """Fit a head and write its folder."""
    protect_card(out)
    model = fit_head(prepare, settings, started)
    run, data = replace(model.training, model=out), model._data
    with replacing(out) as new:
        config = pretrained.label_config(data.labels, multi_label=data.multi_label)
        write_json(new / CONFIG, model._files.config | config)
        model._head.save(new)
        write_derived(new, run, data, model._files.tokenizer)
        write_card(new, run)
        write_text(new / MANIFEST, model.classifier.manifest.to_json())
    shutil.rmtree(workspace(out), ignore_errors=True)
    return run


def spelled_vocabulary(encoder: str, spelling: Spelling) -> SpelledTokenizer:
    """What a head on this encoder reads the texts of a corpus with."""
    return _encoder_files(*encoder_version(encoder), spelling).vocabulary


@lru_cache(maxsize=2)
def _encoder_files(name: str, version: object, spelling: Spelling) -> _EncoderFiles:
    tokenizer, model = pretrained.load_tokenizer(name), load_frozen(name)
    compile_spelling(tokenizer.backend_tokenizer, spelling)
    tokenizer.model_max_length = pretrained.max_length(model, tokenizer)
    # It would be saved with the tokenizer otherwise.
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.backend_tokenizer.no_padding()
    config = json.loads(model.config.to_json_string())
    return _EncoderFiles(pretrained.tokenizer_files(tokenizer), config, tokenizer.model_max_length)


def _weights(examples: Examples, settings: Settings) -> Matrix:
    if not settings.use.staged:
        return examples.weights
    weights = examples.weights * np.float32(_FIRST_STAGE_WEIGHT)
    weights[examples.second_stage] = examples.weights[examples.second_stage]
    return weights


def _penalties(place: Place) -> list[float]:
    return list((_FIRST_PENALTIES * _FACTOR ** np.array(place)).tolist())


def _descend(judge: Callable[[Place], float]) -> Place:
    """Walk a grid along each axis in turn, for as long as the loss falls."""
    best: Place = (0, 0)
    losses = {best: judge(best)}
    for dense, sparse in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        while (place := (best[0] + dense, best[1] + sparse)) not in losses and max(map(abs, place)) <= _REACH:
            losses[place] = judge(place)
            if losses[place] < losses[best] - _LEAST_GAIN:
                best = place
    return best
