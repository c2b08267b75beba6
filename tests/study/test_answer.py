from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.study.answer import headline
from truegain.study.results import Contrast, verdict


def predictions(*, wrong_in_ten):
    labels = ("fear", "joy")
    return Corpus.of(
        Row(text=f"Satz {n}", label=labels[n % 2], prediction=labels[(n + (n // 2 % 10 < wrong_in_ten)) % 2])
        for n in range(400)
    )


def study_with(**controls):
    """A model that gets one row in ten wrong, against controls. Validation rows chose the first."""
    ours = [predictions(wrong_in_ten=1)]
    contrasts = [
        Contrast(name, "augmented", evalkit.effect([predictions(wrong_in_ten=wrong)], ours, resamples=500))
        for name, wrong in controls.items()
    ]
    return contrasts[0], contrasts


def test_synthetic_data_helps_when_it_beats_every_control():
    results = study_with(control=3, oversampled=4)
    assert verdict(*results) == "helps"
    assert "+0.200" in headline(*results)


def test_a_gain_over_one_weak_control_is_not_called_a_gain():
    results = study_with(control=4, baseline=3, oversampled=1)
    assert results[0].effect.macro.verdict == "helps"
    assert verdict(*results) == "cannot tell"
    assert "cannot tell" in headline(*results)
    assert "“oversampled”" in headline(*results)


def test_an_open_verdict_names_a_stronger_control_than_the_chosen_one():
    assert "“oversampled”" in headline(*study_with(control=1, oversampled=0))


def test_a_loss_to_the_best_control_is_a_loss():
    assert verdict(*study_with(control=0, baseline=4)) == "hurts"
