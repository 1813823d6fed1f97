import pytest

from breakout.reports.scores import format_interval, format_score

TEXTS = ["0.750", "0.655", "9.10", "-58.5", "323.1", "27000.0", "0.0", "1.20e-05", "3.46e+09"]


@pytest.mark.parametrize("text", TEXTS)
def test_a_score_keeps_its_digits(text):
    assert format_score(float(text) * 1.000001) == text


def test_the_ends_of_an_interval_are_told_apart():
    assert format_interval(0.071, 0.129) == "0.0710 to 0.129"
    assert format_interval(499.96, 500.01) == "499.96 to 500.01"
    assert format_interval(9.9996, 10.002) == "9.9996 to 10.002"
    assert format_interval(500, 500) == "500.0 to 500.0"
