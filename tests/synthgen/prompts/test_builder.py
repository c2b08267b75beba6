import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelDefinition, LabelSet
from truegain.synthgen import Settings, estimate


def test_a_prompt_describes_the_rivals_and_has_nothing_of_the_corpus_but_its_examples(run, server, corpus):
    run(60)
    for label in corpus.label_set.labels:
        assert f'"{label.name}": {label.description}' in server.requests[0].prompt
    frames = set()
    for request in server.requests:
        opening, rest = request.prompt.split("Real examples")
        frames.add((opening, rest.split("\n\n", 1)[1]))
    assert len(frames) == 1 < len({request.prompt for request in server.requests})


def test_of_many_classes_a_prompt_describes_twelve(corpus, out):
    labels = [LabelDefinition(name=f"class {n}", description=f"Meaning\n{n}.") for n in range(30)]
    rows = [Row(text=row.text, label=f"class {n % 30}") for n, row in enumerate(corpus.rows)]
    many = Corpus.of(rows, label_set=LabelSet(labels=labels))
    prompt = estimate(many, {"class 0": 5}, out, settings=Settings(models=("gpt-4o",))).prompt
    assert sum(f'- "class {n}": Meaning {n}.\n' in prompt for n in range(1, 30)) == 12


@pytest.mark.parametrize(
    "files",
    [
        {"diverse.j2": "Write {{ count }} on {{ topics | join }}."},
        {"diverse.j2": "Write {{ count }} lines.{% if count < 5 %}{{ mix.form }}{% endif %}"},
        {"diverse.j2": 'Write {{ count }} lines. {% include "own.j2" %}', "own.j2": "{{ topics }}"},
    ],
)
def test_a_template_with_subjects_or_quotas_is_refused_where_it_is_used(run, server, tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(TruegainError, match=r"\.j2 uses `(topics|mix)`.* Delete the lines"):
        run(22, templates=tmp_path)
    assert server.requests == []
    assert run(1, templates=tmp_path, recipe="paper").counts == {"fear": 1}


def test_a_users_template_has_the_documented_variables(run, server, tmp_path):
    names = "label description others domain language count max_words max_length reduced emotional"
    template = " ".join(f"{{{{ {name} }}}}" for name in [*names.split(), "examples", "rivals"])
    (tmp_path / "diverse.j2").write_text(template)
    assert run(1, templates=tmp_path).counts == {"fear": 1}
