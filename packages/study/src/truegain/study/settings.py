"""A study's settings."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from truegain import synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer import DEFAULT_METHOD, METHODS, MethodName

Protocol = Literal["true", "paper"]

SMALL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# For the paper's protocol on the sample, whose four models only show how a score falls.
SAMPLE_STEPS = 80
DEFAULT_FOLDS = 5
SEEDS_WITHOUT_FOLDS = 3

_MAX_SEEDS = 100
_MAX_FOLDS = 20
_KEYLESS = synthgen.Settings(method="replace")


@dataclass(frozen=True, kw_only=True)
class Settings:
    encoder: str = ""
    """A Hugging Face model's name or folder. Default: XLM-R base, or MiniLM for a quick study."""
    other_encoders: tuple[str, ...] = ()
    """Rivals of `encoder`. The study uses the one whose control is best on the validation rows."""
    device: str = "auto"
    """Where models are trained: "cpu", "mps", "cuda" or "cuda:N". "auto" takes a GPU that works."""
    steps: int | None = None
    """Optimiser steps for every arm. None: what the trainer would give the largest training set."""
    batch_size: int | None = None
    """Sentences a step for every arm. None: as for the steps."""
    folds: int | None = None
    """Of the cross-validation; 1 is one split. None: five, unless the corpus brings its test rows."""
    seeds: int = 0
    """How often each model is fine-tuned. 0: once, but without folds the compared ones three times."""
    quick: bool = False
    """Fit linear heads alone, export the best, and leave out the measures of the text."""
    only_winner: bool = False
    """Judge by linear heads, and fine-tune only the model that is exported."""
    screen: bool = False
    """Of the paper's four models, give the further `seeds` to models 1 and 2b alone."""
    methods: tuple[str, ...] = ("mixed",)
    """The trainer's ways to use synthetic rows that are tried beside its default, or "all"."""
    dose: bool = False
    """Also train on a tenth and on three tenths of the first generator's rows."""
    keyless: bool = False
    """Also try rows made by replacing words, beside those given or bought."""
    generator: synthgen.Settings = _KEYLESS
    """It labels a pool, and writes rows unless some are given, if it names a model or an address."""
    pool_rows: int = 5_000
    """The most rows of a pool to train on, and the most training rows that the LLM labels beside them."""
    spacy_model: str | None = None
    """The parser's name or folder. None: that of the corpus's language."""
    seed: int = 0

    def __post_init__(self) -> None:
        default = SMALL_ENCODER if self.quick else trainer.Settings.encoder
        object.__setattr__(self, "encoder", str(self.encoder or default))
        others = dict.fromkeys(name for name in map(str, self.other_encoders) if name != self.encoder)
        object.__setattr__(self, "other_encoders", tuple(others))
        if not self.generator.method:
            # A key in the environment alone must spend nothing.
            named = self.generator.models or self.generator.base_url or self.generator.batch
            generator = replace(self.generator, method="few-shot" if named else "replace")
            object.__setattr__(self, "generator", generator)
        if not 0 <= self.seeds <= _MAX_SEEDS:
            raise TruegainError(f"--seeds is {self.seeds}. Give a number from 1 to {_MAX_SEEDS}.")
        if self.folds is not None and not 1 <= self.folds <= _MAX_FOLDS:
            raise TruegainError(f"--folds is {self.folds}. Give a number from 1 to {_MAX_FOLDS}.")
        if self.pool_rows < 1:
            raise TruegainError(f"--pool-rows is {self.pool_rows}. Give a number of at least 1.")
        if (self.linear_verdict and self.seeds > 1) or (self.quick and (self.steps or self.batch_size)):
            raise TruegainError(
                "--quick fits each linear head once, which is enough for a verdict. Leave out --seeds "
                "and --steps, or --quick."
            )
        if self.linear_verdict and "adversarial" in self.methods:
            raise TruegainError('The method "adversarial" changes the encoder. Leave it out, or --quick.')
        if self.screen and self.seeds < 2:
            raise TruegainError("--screen gives further seeds to a shortlist. Add --seeds 3.")
        if unknown := [name for name in self.methods if name not in (*METHODS, "all")]:
            raise TruegainError(f'The method "{unknown[0]}" is not one of {", ".join(METHODS)}, all.')
        # The trainer refuses bad steps, batch sizes and seeds.
        models = (self.seeds or SEEDS_WITHOUT_FOLDS) * (self.folds or DEFAULT_FOLDS)
        for seed in (self.seed, self.seed + models - 1):
            self.training(seed)

    @property
    def all_seeds(self) -> range:
        return range(self.seed, self.seed + (self.seeds or 1))

    @property
    def linear_verdict(self) -> bool:
        """Whether the models that are compared are linear heads."""
        return self.quick or self.only_winner

    @property
    def for_each_encoder(self) -> list["Settings"]:
        names = (self.encoder, *self.other_encoders)
        return [replace(self, encoder=name, other_encoders=()) for name in names]

    @property
    def names_llm(self) -> bool:
        return self.generator.method != "replace"

    @property
    def has_experiments(self) -> bool:
        return self.dose or self.keyless or self.screen or self.methods != Settings.methods

    def training(self, seed: int, *, linear: bool = False) -> trainer.Settings:
        """The trainer's settings that all arms share."""
        # A folder's path is made absolute, since a cluster's workers have another working folder.
        encoder = str(Path(self.encoder).resolve()) if Path(self.encoder).is_dir() else self.encoder
        if linear or self.quick:
            return trainer.Settings(encoder=encoder, linear=True, seed=seed)
        return trainer.Settings(encoder=encoder, steps=self.steps, batch_size=self.batch_size, seed=seed)

    def with_folds(self, folds: int) -> "Settings":
        """With the folds that the study has, and the seeds of the models that it compares."""
        usual = 1 if folds > 1 or self.linear_verdict else SEEDS_WITHOUT_FOLDS
        return replace(self, folds=folds, seeds=self.seeds or usual)

    def methods_for(self, corpus: Corpus) -> list[MethodName]:
        wanted = set(METHODS) if "all" in self.methods else {*self.methods, DEFAULT_METHOD}
        if corpus.kind != "votes":
            # Without votes a soft label is the hard one, and the two would train the same model.
            wanted.discard("two-stage")
        unfit = {name for name in METHODS if self.linear_verdict and METHODS[name].adversary}
        return [name for name in METHODS if name in wanted - unfit]

    def for_sizes(self, human: int, synthetic: int) -> "Settings":
        """With the steps and the batch size that `trainer train` would give so many sentences."""
        if self.quick:
            return self
        plan = self.training(self.seed).plan(human, synthetic, width=trainer.encoder_width(self.encoder))
        return replace(self, steps=plan.steps, batch_size=plan.batch_size)
