"""What the manual's examples take for granted: encoders, an LLM, and a user's files."""

import csv
import random
from functools import partial

import torch
from openpyxl import Workbook, load_workbook
from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM, XLMRobertaTokenizer

from tests.synthgen.loopback import Response, german, listing
from truegain import trainer
from truegain.core.contract import Provenance, Row
from truegain.core.corpus import Corpus
from truegain.core.labels import emotions
from truegain.core.project import SAMPLE
from truegain.core.storage.jsonl import write_rows

ENCODERS = ("FacebookAI/xlm-roberta-base", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")

_LETTERS = {
    "complaint": ("Nobody has mended", 50),
    "other": ("Please send me the form for", 120),
    "praise": ("Thank you so much for", 40),
}
_PLACES = """road library school bridge market playground museum harbour station garden theatre clinic
fountain cemetery stadium nursery footpath square tunnel hostel""".split()  # noqa: SIM905


def english(label, rng):
    first, second, third, fourth = rng.sample(_PLACES, 4)
    return f"{_LETTERS[label][0]} the {first} and the {second}, between our {third} and the {fourth}."


def answer_in_english(server, request):
    """The loopback server's own sentences are German."""
    for label in _LETTERS:
        if f'is "{label}"' in request.prompt:
            return Response(listing([english(label, server.rng) for _ in range(request.count)]))
    return None


def _letters():
    rng = random.Random(0)
    return [Row(text=english(c, rng), label=c) for c, (_, size) in _LETTERS.items() for _ in range(size)]


def write_encoder(folder):
    """A one-layer XLM-R that has learned these corpora by heart, so that a few steps make it a classifier."""
    rows = [*Corpus.load(SAMPLE).rows, *_letters()]
    texts, names = [row.text for row in rows], sorted({row.label for row in rows})
    tokenizer = XLMRobertaTokenizer(model_max_length=64).train_new_from_iterator(
        texts, vocab_size=2000, show_progress=False
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    config = XLMRobertaConfig(vocab_size=len(tokenizer), max_position_embeddings=66, **sizes, **dropout)
    torch.manual_seed(0)
    model, probe = XLMRobertaForMaskedLM(config), torch.nn.Linear(config.hidden_size, len(names))
    inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    targets = torch.tensor([names.index(row.label) for row in rows])
    optimiser = torch.optim.Adam([*model.roberta.parameters(), *probe.parameters()], lr=5e-3)
    for batch in torch.randint(len(rows), (150, 64)):
        first = model.roberta(**{name: values[batch] for name, values in inputs.items()})[0][:, 0]
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(probe(first), targets[batch]).backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _corpus():
    return Corpus.load(SAMPLE).rows[:600]


def _split(name):
    return [row for row in Corpus.of(_corpus()).split().rows if row.split == name]


def _synthetic():
    rng = random.Random(0)
    return [
        Row(text=german(rng), label=c, origin="synthetic", provenance=Provenance(request=f"{c}-{n // 5}"))
        for c in emotions().names
        for n in range(30)
    ]


def _predictions(seed):
    rng, names = random.Random(seed), emotions().names
    for row in _corpus():
        answer = row.label if rng.random() < 0.7 else rng.choice(names)
        probabilities = {name: 0.6 if name == answer else 0.05 for name in names}
        yield row.replace(prediction=answer, probabilities=probabilities, split="test")


def _speeches():
    for number, row in enumerate(_predictions(2)):
        answers = {"prediction": row.prediction, "probabilities": row.probabilities}
        yield Row(text=row.text, party="AB"[number % 2], year=2020 + number % 3, **answers)


def _jsonl(rows, path):
    write_rows(path, rows())


def _uncoded():
    return Corpus.load(SAMPLE).rows[600:1100]


def _table(rows, header, path, sheet="Sheet"):
    cells = [header, *([row.text, row.label][: len(header)] for row in rows())]
    _write_cells(cells, path, sheet)


def _by_source(rows, header, path):
    lines = ([row.text, "AB"[n % 2], row.label][: len(header)] for n, row in enumerate(rows()))
    _write_cells([header, *lines], path)


def _write_cells(cells, path, sheet="Sheet"):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(cells)
        return
    book = Workbook()
    book.active.title = sheet
    for line in cells:
        book.active.append(line)
    book.save(path)


def _text(content):
    return lambda path: path.write_text(content, encoding="utf-8")


def _coded_copy(sheet, path):
    labels, book = {row.text: row.label for row in Corpus.load(SAMPLE).rows}, load_workbook(sheet)
    for _, text, label, *_ in book.active.iter_rows(min_row=2):
        label.value = labels[text.value]
    book.save(path)


def _model(path):
    write_rows(source := path.with_name("its-corpus.jsonl"), _corpus())
    trainer.train(source, path)


FILES = {
    **dict.fromkeys(["corpus.jsonl", "orig.jsonl"], partial(_jsonl, _corpus)),
    **dict.fromkeys(
        ["synthetic.jsonl", "syn.jsonl", "rows.jsonl", "generated.jsonl"], partial(_jsonl, _synthetic)
    ),
    **dict.fromkeys(["predictions.jsonl", "with.jsonl"], partial(_jsonl, partial(_predictions, 0))),
    "without.jsonl": partial(_jsonl, partial(_predictions, 1)),
    "speeches.jsonl": partial(_jsonl, _speeches),
    "train.jsonl": partial(_jsonl, partial(_split, "train")),
    "test.jsonl": partial(_jsonl, partial(_split, "test")),
    "corpus.csv": partial(_table, _corpus, ["text", "label"]),
    "codings.xlsx": partial(_table, _corpus, ["Satz", "Emotion"], sheet="Welle 2"),
    "speeches.csv": partial(_table, _synthetic, ["text"]),
    "letters.xlsx": partial(_table, _letters, ["Text", "Category"]),
    "new-letters.csv": partial(_table, _letters, ["Text"]),
    "pool.csv": partial(_by_source, _uncoded, ["text", "party"]),
    "coded.xlsx": partial(_by_source, _corpus, ["Text", "Source", "Emotion"]),
    "uncoded.xlsx": partial(_by_source, _uncoded, ["Text", "Source"]),
    "articles.csv": _text("joy;'Endlich; es ist Sommer.'\nfear;'Mir graut vor dem Winter.'\n"),
    "tweets.tsv": _text('text\tlabel\n"Endlich Sommer\tjoy\nMir graut."\tfear\n'),
    "train_text.txt": _text("Endlich ist Sommer.\nMir graut vor dem Winter.\n"),
    "train_labels.txt": _text("joy\nfear\n"),
    **dict.fromkeys(["anna.xlsx", "ben.xlsx"], partial(_coded_copy, "round1.xlsx")),
    "audit-coded.xlsx": partial(_coded_copy, "audit.xlsx"),
    "model": _model,
}
"""For each name that the manual gives a user's file, what writes it."""
