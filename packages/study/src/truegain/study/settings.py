"""A study's settings."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from truegain import synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.trainer import DEFAULT_METHOD, METHODS, MethodName

Protocol = Literal["true", "paper"]

# The first run is to end within ten minutes on two cores, on a processor without bfloat16 too.
SMALL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE_STEPS = 80

_MAX_SEEDS = 100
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
    seeds: int = 1
    """How often each arm is trained, with the seeds `seed`, `seed + 1` and so on."""
    quick: bool = False
    """Fit linear heads on the frozen encoder, once each, and leave out the measures of the text."""
    screen: bool = False
    """Train every arm once, and spend the further seeds on a shortlist."""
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
        if not 1 <= self.seeds <= _MAX_SEEDS:
            raise TruegainError(f"--seeds is {self.seeds}. Give a number from 1 to {_MAX_SEEDS}.")
        if self.pool_rows < 1:
            raise TruegainError(f"--pool-rows is {self.pool_rows}. Give a number of at least 1.")
        if self.quick and (self.seeds > 1 or self.screen or self.steps or self.batch_size):
            raise TruegainError(
                "--quick fits each linear head once, which is enough for a verdict. Leave out --seeds, "
                "--screen and --steps, or --quick."
            )
        if self.quick and "adversarial" in self.methods:
            raise TruegainError('The method "adversarial" changes the encoder. Leave it out, or --quick.')
        if self.screen and self.seeds == 1:
            raise TruegainError("--screen gives further seeds to a shortlist. Add --seeds 3.")
        if unknown := [name for name in self.methods if name not in (*METHODS, "all")]:
            raise TruegainError(f'The method "{unknown[0]}" is not one of {", ".join(METHODS)}, all.')
        # The trainer refuses bad steps, batch sizes and seeds.
        for seed in (self.all_seeds[0], self.all_seeds[-1]):
            self.training(seed)

    @property
    def all_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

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

    def training(self, seed: int) -> trainer.Settings:
        """The trainer's settings that all arms share."""
        # A folder's path is made absolute, since a cluster's workers have another working folder.
        encoder = str(Path(self.encoder).resolve()) if Path(self.encoder).is_dir() else self.encoder
        return trainer.Settings(
            encoder=encoder, linear=self.quick, steps=self.steps, batch_size=self.batch_size, seed=seed
        )

    def methods_for(self, corpus: Corpus) -> list[MethodName]:
        wanted = set(METHODS) if "all" in self.methods else {*self.methods, DEFAULT_METHOD}
        if corpus.kind != "votes":
            # Without votes a soft label is the hard one, and the two would train the same model.
            wanted.discard("two-stage")
        return [name for name in METHODS if name in wanted and not (self.quick and METHODS[name].adversary)]

    def for_sizes(self, human: int, synthetic: int) -> "Settings":
        """With the steps and the batch size that `trainer train` would give so many sentences."""
        if self.quick:
            return self
        plan = self.training(self.seed).plan(human, synthetic, width=trainer.encoder_width(self.encoder))
        return replace(self, steps=plan.steps, batch_size=plan.batch_size)
