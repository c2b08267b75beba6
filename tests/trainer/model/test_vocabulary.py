import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from truegain.trainer.model import vocabulary

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = ["страх", "quizzed", "winter", "angst", "hinter", "winde"]
LETTERS = [*"abcdefghijklmnopqrstuvwxyz😱", "я"]


def unigram():
    pieces = [*SPECIAL, *(f"▁{word}" for word in WORDS), "▁", *LETTERS]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


def word_piece():
    pieces = [*SPECIAL, *WORDS, *LETTERS, *(f"##{letter}" for letter in LETTERS)]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


@pytest.fixture(params=[unigram, word_piece])
def whole(request):
    tokenizer = request.param()
    tokenizer.add_special_tokens([*SPECIAL, "<mask>"])
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return tokenizer


def test_the_language_is_split_as_before_and_other_scripts_are_dropped(whole):
    trimmed, kept = vocabulary.trim(whole, ["angst im winter hd"], fixed=[1, 3])
    for text in ["angst im winter", "hinter winde 😱 xy<mask>"]:
        assert [kept[number] for number in trimmed.encode(text).ids] == whole.encode(text).ids
    assert kept[:4] == [0, 1, 2, 3]
    dropped = {piece.lstrip("▁#") for piece in whole.get_vocab().keys() - trimmed.get_vocab().keys()}
    assert dropped == {"страх", "я", "quizzed"}


def test_the_size_limit_never_drops_a_piece_in_use(whole, monkeypatch):
    monkeypatch.setattr(vocabulary, "VOCABULARY_SIZE", 1)
    trimmed, _ = vocabulary.trim(whole, ["angst winter"], fixed=[1, 3])
    assert {piece.lstrip("▁") for piece in trimmed.get_vocab()} == {*SPECIAL, "<mask>", "angst", "winter"}
