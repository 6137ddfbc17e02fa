import pytest

from joulemark import Summary
from joulemark._report import describe

RESULT = {
    "energy_j": 1234.56,
    "energy_err_j": 0.349,
    "duration_s": 2.5,
    "source": "measured",
    "final": True,
    "partial": False,
    "warning_codes": [],
}
ROW = {
    "count": 400,
    "total_energy_j": 1678.9,
    "total_energy_err_j": 12.3,
    "energy_j": {"mean": 4.1972, "median": 4.1, "q1": 0.00041234, "q3": 99.96},
    "duration_s": {"mean": 0.007},
    "energy_per_unit_j": None,
    "source": "measured",
    "partial": False,
    "warnings": [],
}


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({}, "1235 +/- 0.35 J in 2.50 s"),
        ({"energy_j": 0.41234, "final": False}, "0.412 +/- 0.35 J in 2.50 s, provisional"),
        ({"source": "estimated", "energy_err_j": 617}, "~1200 +/- 620 J in 2.50 s, estimated"),
        ({"source": "mixed", "warning_codes": ["estimated"]}, "~1200 +/- 0.35 J in 2.50 s, partly estimated"),
        ({"partial": True, "warning_codes": ["lost"]}, "1235 +/- 0.35 J in 2.50 s, partial, lost"),
        ({"energy_j": None}, "not measured"),
    ],
)
def test_a_result_in_words(changes, text):
    assert describe(RESULT | changes) == text


def test_the_table_marks_estimates_and_gives_each_warning_once():
    summary = Summary(
        forward=ROW | {"warnings": ["Too alike."]},
        **{"a\nb": ROW | {"source": "estimated", "energy_per_unit_j": 0.01234, "warnings": ["Too alike."]}},
    )
    assert str(summary).splitlines() == [
        "phase    count  total J  +/- J  mean J  median J      q1 J  q3 J   mean s  J/unit",
        "forward    400     1679     12    4.20      4.10  0.000412   100  0.00700       -",
        "'a\\nb'     400    ~1700     12    ~4.2      ~4.1  ~0.00041  ~100  0.00700  ~0.012  estimated",
        "warning (forward, 'a\\nb'): Too alike.",
    ]
    assert repr(summary) == str(summary)
