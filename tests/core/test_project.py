from truegain.core.contract import Row
from truegain.core.project import from_sample


def test_the_sample_is_known_by_its_rows_and_a_few_of_them_do_not_make_a_corpus_the_sample(sample):
    own = [Row(text=f"Mein Satz {n}.") for n in range(10)]
    assert from_sample(sample.rows[::7])
    assert not from_sample([*own, *sample.rows[:3]])
    assert not from_sample([])
