"""The encoder that a student starts from: a small one, with fewer layers and a trimmed vocabulary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import PreTrainedTokenizerFast

from truegain.core.errors import TruegainError
from truegain.core.storage.files import write_text
from truegain.trainer.model import pretrained
from truegain.trainer.model.vocabulary import trim

SMALL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SMALL_WIDTH = 384
# By default, the student does about this share of its teacher's multiplications.
_WORK = 1 / 5


@dataclass(frozen=True)
class Student:
    encoder: str
    layers: int
    vocabulary: int = 0


def plan_student(teacher: Path, encoder: str | None, layers: int | None) -> Student:
    """The student's encoder and depth. A teacher that is small already gives its own first layers."""
    large = pretrained.load_config(str(teacher))
    if encoder is None:
        own = large.hidden_size <= _SMALL_WIDTH and any(teacher.glob("*.safetensors"))
        encoder = str(teacher) if own else SMALL_ENCODER
    small = pretrained.load_config(encoder)
    if layers is None:
        affordable = math.ceil(_WORK * large.num_hidden_layers * (large.hidden_size / small.hidden_size) ** 2)
        layers = min(small.num_hidden_layers, affordable)
    if not 1 <= layers <= small.num_hidden_layers:
        raise TruegainError(f"{encoder} has {small.num_hidden_layers} layers. Give --layers from 1 to that.")
    return Student(encoder, layers)


def write_student(student: Student, texts: Sequence[str], folder: Path, *, seed: int) -> Student:
    """Save the untrained student in `folder`, with the pieces that the language of `texts` needs."""
    config = pretrained.load_config(student.encoder)
    config.num_hidden_layers = student.layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: student.layers]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = pretrained.load_model(student.encoder, config=config)
    whole = pretrained.load_tokenizer(student.encoder)
    whole.backend_tokenizer.no_truncation()
    whole.backend_tokenizer.no_padding()
    fixed = [config.pad_token_id or 0, whole.pad_token_id or 0, whole.unk_token_id or 0]
    trimmed, kept = trim(whole.backend_tokenizer, texts, fixed=fixed)
    table = model.get_input_embeddings()
    table.weight.data = table.weight.data[kept]
    table.num_embeddings = model.config.vocab_size = len(kept)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=trimmed, model_max_length=whole.model_max_length, **whole.special_tokens_map
    )
    pretrained.save_model(model, folder)
    for name, text in pretrained.tokenizer_files(tokenizer).items():
        write_text(folder / name, text)
    return Student(student.encoder, student.layers, len(kept))
