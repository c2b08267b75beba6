from dataclasses import replace

from tests.study.arms.test_worth import curve
from tests.study.report.test_answer import study_with
from truegain.study.arms.findings import findings_of
from truegain.study.report.curve import worth_blocks, worth_in_words


def told(**options):
    results = replace(study_with(**options), curve=curve(0.4, 0.01))
    findings = findings_of(results)
    return findings[0], " ".join(worth_in_words(results, findings)), worth_blocks(results, findings)


def test_a_source_that_helps_is_given_in_coded_rows_beside_its_cost():
    finding, words, (_, table, _) = told(control=3)
    # By hand: 800 * ((1 - 0.1 / 0.4 * (8**0.1 - 1)) ** -10 - 1) = 651.
    assert abs(finding.to_dict()["worth"]["rows"] - 651) <= 3
    assert "synthetic rows gave as much as about 650 more coded rows" in words
    assert table.rows[0][1::2] == ["not known", finding.worth.in_words]


def test_without_a_clear_gain_the_first_screen_says_what_could_have_been_missed():
    finding, words, _ = told(control=[1, 2, 3])
    assert words.startswith(f"A gain below {finding.effect.vs_control.effect.macro.detectable:.3f} could")


def test_a_gain_that_a_leak_may_explain_is_given_no_worth():
    finding, words, _ = told(control=3, check="failed")
    assert finding.worth is None and words.startswith("Coding 500 more rows")
