"""jm_compare_json: its statistics against SciPy, and its verdicts and warnings."""

import ctypes
import functools
import itertools
import json
import math
import random
import statistics

import pytest

from simulator import BUILD_DIR, SIM_DIR

pytestmark = pytest.mark.skipif((SIM_DIR / "plain").exists(), reason="Python cannot load a sanitized library")


@functools.cache
def library():
    loaded = ctypes.CDLL(str(BUILD_DIR / "libjoulemark.so"))
    loaded.jm_last_error.restype = ctypes.c_char_p
    return loaded


def ask(text):
    answer = ctypes.c_char_p()
    if library().jm_compare_json(text, ctypes.byref(answer)) != 0:
        raise ValueError(library().jm_last_error().decode())
    block = json.loads(answer.value)
    library().jm_text_free(answer)
    return block


def runs(energies, duration_s=1.0, **fields):
    return [{"energy_j": j, "duration_s": duration_s + j / 1e6, **fields} for j in energies]


def judge(base, new, **request):
    commands = [{"name": "base", "runs": base}, {"name": "new", "runs": new}]
    return ask(json.dumps({"commands": commands, **request}).encode())


def versus(base, new, **request):
    return judge(base, new, **request)["commands"][1]["vs_baseline"]


HIGH, LOW = [700, 701, 699, 702, 698], [400, 401, 399, 402, 398]


@pytest.fixture(scope="module")
def scipy():
    return pytest.importorskip("scipy.stats")


@pytest.mark.parametrize(("m", "n"), [(1, 1), (2, 9), (4, 4), (5, 5), (8, 3), (12, 12), (20, 17)])
def test_p_without_ties_is_scipys_exact_one(scipy, m, n):
    rng = random.Random(m * n)
    for shift in (-8, -1, 0, 2, 50):
        a, b = [rng.gauss(100, 3) for _ in range(m)], [rng.gauss(100 + shift, 3) for _ in range(n)]
        expected = scipy.mannwhitneyu(a, b, method="exact").pvalue
        assert versus(runs(a), runs(b))["energy_p"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("m", "n"), [(2, 2), (5, 5), (3, 7), (7, 4), (6, 6)])
def test_p_with_ties_is_scipys_over_every_permutation(scipy, m, n):
    def rank_sum(x, y, axis):
        return scipy.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic

    rng = random.Random(m + n)
    for levels, shift in itertools.product((2, 3, 6), (-1, 0, 0, 1, 2)):
        a, b = ([10 + by + rng.randrange(levels) for _ in range(k)] for k, by in ((m, 0), (n, shift)))
        expected = scipy.permutation_test((a, b), rank_sum, vectorized=True, n_resamples=math.inf).pvalue
        assert versus(runs(a), runs(b))["energy_p"] == pytest.approx(expected, rel=1e-9), (a, b)


def test_p_stays_exact_with_many_tied_runs(scipy):
    """With two distinct values, U follows the hypergeometric distribution."""
    a, b = [1] * 90 + [2] * 60, [1] * 50 + [2] * 70
    expected = 2 * scipy.hypergeom(270, 130, 120).sf(69)
    assert versus(runs(a), runs(b))["energy_p"] == pytest.approx(expected, rel=1e-9)


def test_p_stays_exact_far_out_in_the_tail():
    p = versus(runs(range(100, 200)), runs(range(300, 400)))["energy_p"]
    assert p == pytest.approx(2 / math.comb(200, 100), rel=1e-9, abs=0)


def test_p_beyond_200_runs_each_is_scipys_approximation(scipy):
    rng = random.Random(1)
    a, b = ([round(rng.gauss(mean, 5)) for _ in range(300)] for mean in (100, 101))
    found = versus(runs(a), runs(b))
    assert found["energy_p"] == pytest.approx(scipy.mannwhitneyu(a, b, method="asymptotic").pvalue)
    assert found["energy_change_ci_pct"][0] <= found["energy_change_pct"] <= found["energy_change_ci_pct"][1]


@pytest.mark.parametrize("count", [4, 5, 9, 30])
def test_the_interval_ends_where_the_test_starts_to_reject(count):
    rng = random.Random(count)
    a, b = ([rng.gauss(mean, 4) for _ in range(count)] for mean in (100, 90))
    found = versus(runs(a), runs(b))
    assert found["energy_change_pct"] == pytest.approx(
        100 * statistics.median(b) / statistics.median(a) - 100
    )
    for end, outward in zip(found["energy_change_ci_pct"], (-1e-7, 1e-7)):
        inside, outside = (
            versus(runs(a), runs([j / (1 + (end + step) / 100) for j in b]))["energy_p"]
            for step in (-outward, outward)
        )
        assert outside <= 0.05 < inside


@pytest.mark.parametrize("count", [2, 3, 5, 12])
def test_the_interval_holds_the_truth(count):
    rng = random.Random(count)
    held = 0
    for _ in range(400):
        a, b = ([mean * rng.lognormvariate(0, 0.03) for _ in range(count)] for mean in (100, 80))
        low, high = versus(runs(a), runs(b))["energy_change_ci_pct"]
        held += low <= -20 <= high
    assert held >= 0.93 * 400


@pytest.mark.parametrize("noise_pct", [0.7, 1.2])
def test_stopping_when_tight_adds_no_false_claims(noise_pct):
    rng = random.Random(5)
    claims, lengths = 0, set()
    for _ in range(300):
        a, b = ([rng.gauss(100, noise_pct) for _ in range(40)] for _ in range(2))
        for count in range(5, 41):
            block = judge(runs(a[:count]), runs(b[:count]), until_pct=1, max_runs=40)
            if block["done"]:
                break
        lengths.add(count)
        claims += block["commands"][1]["vs_baseline"]["verdict"] != "unconvincing"
    assert len(lengths) > 3
    assert claims <= 0.05 * 300


def test_a_borderline_p_does_not_stop_early_and_the_last_run_does():
    a, b = runs([100, 100.01, 100.02, 100.03, 100.05]), runs([100.04, 100.06, 100.07, 100.08, 100.09])
    assert versus(a, b)["energy_p"] == pytest.approx(4 / 252)
    assert not judge(a, b, until_pct=1)["done"]
    assert judge(a, b, until_pct=1, max_runs=5)["warning_codes"] == []
    block = judge(a, b, until_pct=0.001, max_runs=5)
    assert block["done"]
    assert block["warning_codes"] == ["until_not_reached"]


def test_a_clear_difference_has_one_headline_and_no_warning():
    block = judge(runs(HIGH, 3), runs(LOW, 2))
    base, new = block["commands"]
    assert new["vs_baseline"]["headline"] == (
        "new used 42.9% less energy than base (p = 0.008) and took 33.3% less time"
    )
    assert base["vs_baseline"] is None
    assert base["energy_j"] == pytest.approx(
        {"median": 700, "q1": 699, "q3": 701, "spread": 2 / 700, "min": 698, "max": 702}
    )
    assert base["edp_js"]["median"] == pytest.approx(2100, rel=1e-3)
    assert block["warnings"] == []
    assert judge(runs(HIGH), runs(LOW), baseline="new")["commands"][0]["vs_baseline"]["verdict"] == "more"


def test_overlapping_runs_are_not_convincing():
    assert versus(runs(HIGH), runs([j + 0.5 for j in HIGH]))["headline"] == (
        "No convincing difference in energy between new and base (+0.1%, p = 0.69)"
    )


def test_three_runs_cannot_convince():
    block = judge(runs(HIGH[:3]), runs(LOW[:3]))
    assert block["commands"][1]["vs_baseline"]["headline"].endswith("(-42.9%, p = 0.10, too few runs)")
    assert block["warning_codes"] == ["few_runs"]


def test_units_are_compared_per_unit():
    found = versus(runs(HIGH, units=100), runs(HIGH, units=200), idle_w=100)
    assert [found[f"{what}_change_pct"] for what in ("energy", "time", "above_idle")] == pytest.approx(
        [-50] * 3
    )


def test_the_headline_says_per_unit_where_the_work_differed():
    base, new = runs(LOW, units=100), runs(HIGH, units=350)
    assert versus(base, new)["headline"] == (
        "new used 50.0% less energy per unit than base (p = 0.008) and took 71.4% less time per unit"
    )
    assert "per unit" not in versus(base, new, units_are_calls=True)["headline"]
    assert "per unit" not in versus(base, runs(HIGH, units=100))["headline"]


@pytest.mark.parametrize(
    "flaw",
    [
        {"source": "estimated"},
        {"source": "mixed"},
        {"partial": True},
        {"energy_j": None},
        {"devices": {"GPU 1": 3}},
    ],
)
def test_one_flawed_run_withholds_the_verdict_on_energy(flaw):
    new = runs(LOW, 2)
    new[3].update(flaw)
    found = versus(runs(HIGH, 3), new)
    assert found["verdict"] == "none"
    assert found["energy_change_pct"] is found["energy_p"] is found["energy_change_ci_pct"] is None
    assert found["headline"].startswith("No verdict on energy")
    assert found["headline"].endswith("new took 33.3% less time")


def test_what_is_wrong_with_every_run_shows_in_the_headline_and_once_as_a_warning():
    def both(**fields):
        return judge(runs(HIGH, **fields), runs(LOW, **fields))

    block = both(partial=True, warnings=["No CPU."], warning_codes=["cpu_forbidden"])
    assert block["commands"][1]["vs_baseline"]["headline"].endswith("; not every device was measured")
    assert block["warnings"] == ["No CPU."]
    assert both(final=False)["commands"][1]["vs_baseline"]["headline"].endswith("carry warnings")
    lost = both(partial=True, warnings=["Lost."], warning_codes=["meter_lost"])
    assert lost["commands"][1]["vs_baseline"]["verdict"] == "none"


@pytest.mark.parametrize(
    ("reading", "near", "far", "code"),
    [
        ("throttled_pct", 55, 90, "throttling_differs"),
        ("clock_pct", 51, 60, "clock_differs"),
        ("temp_start_c", 52, 44, "start_temperature_differs"),
    ],
)
def test_unequal_conditions_are_named(reading, near, far, code):
    base = runs(HIGH, gpu={reading: 50})
    assert judge(base, runs(LOW, gpu={reading: near}))["warning_codes"] == []
    assert judge(base, runs(LOW, gpu={reading: far}))["warning_codes"] == [code]


def test_short_runs_coarse_meters_and_idle_drift_are_named():
    assert judge(runs(HIGH), runs(LOW, 0.02))["warning_codes"] == ["short_runs"]
    assert judge(runs(HIGH), runs(LOW, energy_err_j=40))["warning_codes"] == ["short_runs"]
    assert judge(runs(HIGH), runs(LOW), idle_w=70, idle_after_w=72)["warning_codes"] == []
    assert judge(runs(HIGH), runs(LOW), idle_w=70, idle_after_w=60)["warning_codes"] == ["idle_drift"]


def test_a_baseline_of_no_energy_gives_no_percentage():
    assert versus(runs([0] * 5), runs(LOW))["verdict"] == "none"
    assert versus([], runs(LOW))["verdict"] == "none"
    assert versus(runs(LOW), runs([0] * 5))["energy_change_ci_pct"] == [-100, -100]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "NULL"),
        (b"{", "not JSON"),
        (b"[]", "list of commands"),
        (b'{"commands": [{"name": 1, "runs": []}]}', "needs a name"),
        (b'{"commands": [{"name": "a", "runs": [3]}]}', "no result"),
        (b'{"commands": [{"name": "a", "runs": []}], "baseline": "b"}', "no command has that name"),
    ],
)
def test_a_bad_request_is_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        ask(text)
