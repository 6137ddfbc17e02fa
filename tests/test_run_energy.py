"""The figures of `run`, against the simulator's truth."""

import socket
import time

import pytest

from harness import H100, assert_refused, assert_true_to, joulemark, measure, python, summary_of
from simulator import Zone, dies, laptop, server, simload

RESULT_FIELDS = """
    schema name host started_at duration_s energy_j avg_w samples gpu_energy_j cpu_energy_j peak_w units
    energy_per_unit_j energy_err_j source devices meters gpu warnings warning_codes partial final exit_code
    attribution co2_g cost
"""


def burn(cpu_s):
    return python(f"import time\nwhile time.process_time() < {cpu_s}: pass")


def significant_digits(text):
    digits = text.replace(".", "").lstrip("0")
    return len(digits if "." in text else digits.rstrip("0"))


def test_a_result_has_every_field_and_they_agree(h100):
    before = time.time()
    result = measure(h100, *simload("500:1"))
    assert set(RESULT_FIELDS.split()) <= set(result)
    assert_true_to(result, h100.true_energy(result), 0.01)
    assert before < result["started_at"] < result["started_at"] + result["duration_s"] < time.time()
    assert result["duration_s"] >= 1
    assert result["avg_w"] == pytest.approx(result["energy_j"] / result["duration_s"])
    assert result["avg_w"] <= result["peak_w"] < 600
    assert result["devices"] == {H100: pytest.approx(result["energy_j"])}
    assert (result["gpu_energy_j"], result["cpu_energy_j"]) == (pytest.approx(result["energy_j"]), None)
    assert [(meter["id"], meter["method"]) for meter in result["meters"]] == [(h100.uuid(), "counter")]
    assert (result["schema"], result["name"], result["host"]) == (1, "simload", socket.gethostname())
    assert (result["source"], result["final"], result["partial"]) == ("measured", True, False)
    assert (result["warnings"], result["warning_codes"]) == ([], [])
    assert [result[field] for field in ("units", "energy_per_unit_j", "co2_g", "cost")] == [None] * 4
    assert result["gpu"]["power_limit_w"] == 700

    line = summary_of(result["stderr"])
    assert result["stderr"].count("\n") == 1
    assert (line["gpus"], line["source"], line["extras"]) == ("NVIDIA H100 80GB HBM3", "measured", "")
    assert (line["total"], int(line["samples"])) == (f"{result['energy_j']:.0f}", result["samples"])


@pytest.mark.parametrize(("seconds", "within"), [(0.25, 0.03), (0.02, 0.1)])
def test_a_command_near_or_below_the_counters_period(h100, seconds, within):
    result = measure(h100, *simload(f"500:{seconds}"))
    assert_true_to(result, h100.true_energy(result), within)


def test_our_own_waits_are_outside_the_duration(make_machine):
    machine = make_machine(known=False)
    began = time.time()
    result = measure(machine, "true")
    assert result["started_at"] - began > 0.1
    assert result["duration_s"] < (time.time() - began) / 2


def test_average_power_is_energy_over_time_for_a_burst_that_ends_idle(make_machine):
    machine = make_machine(idle_w=10, raised_w=0)
    result = measure(machine, *simload("200:0.3", "0:1.7"))
    assert_true_to(result, machine.true_energy(result), 0.02)
    assert result["avg_w"] < 40
    assert result["peak_w"] == pytest.approx(200, rel=0.15)


@pytest.mark.parametrize("interval", ["1ms", "60s"])
def test_no_interval_makes_the_figure_wrong(make_machine, interval):
    machine = make_machine(zones=server())
    result = measure(machine, "--interval", interval, *simload("500:0.6", "--cpu", 0, "150:0.6"))
    assert_true_to(result, machine.true_energy(result, "gpu", "cpu0", "dram0"), 0.03)
    assert result["duration_s"] < 30


def test_a_fragile_counter_is_spared_at_any_interval(make_machine):
    machine = make_machine("rtx4090")
    began = time.monotonic()
    result = measure(machine, "--interval", "5ms", *simload("400:3"))
    assert machine.calls("energy,instant") <= 2 + (time.monotonic() - began) / 2
    assert_true_to(result, machine.true_energy(result), 0.02)
    assert result["meters"][0]["method"] != "counter"


@pytest.mark.parametrize("preset", ["h100", "a100", "v100", "fragile"])
def test_the_first_use_of_a_card_is_right_too(make_machine, preset):
    machine = make_machine(preset, known=False)
    result = measure(machine, *simload("280:1"))
    assert_true_to(result, machine.true_energy(result), 0.03)


def test_a_driver_with_only_the_basic_symbols(make_machine):
    machine = make_machine(basic=True)
    result = measure(machine, *simload("500:2"))
    assert_true_to(result, machine.true_energy(result), 0.1)


def test_several_cards_are_counted_in_the_line(make_machine):
    result = measure(make_machine(gpus=8), "true")
    assert summary_of(result["stderr"])["gpus"] == "8x NVIDIA H100 80GB HBM3"
    assert sum(result["devices"].values()) == pytest.approx(result["energy_j"])


@pytest.mark.parametrize("spelling", ["index", "uuid"])
def test_only_the_jobs_cards_are_measured_and_their_uuids_are_printed(make_machine, spelling):
    machine = make_machine(gpus=8)
    visible = {"CUDA_VISIBLE_DEVICES": "3" if spelling == "index" else machine.uuid(3)}
    machine.load(600, device=2)
    result = measure(machine, *simload("--gpu", 3, "300:0.5"), env=visible)
    assert [meter["id"] for meter in result["meters"]] == [machine.uuid(3)]
    assert machine.uuid(3) in result["stderr"]
    assert_true_to(result, machine.true_energy(result, 3), 0.03)


def test_a_cgroup_that_shows_the_jobs_card_as_index_0(h100):
    result = measure(h100, "true", env={"CUDA_VISIBLE_DEVICES": "3"})
    assert [meter["id"] for meter in result["meters"]] == [h100.uuid()]


def test_an_empty_cuda_visible_devices_means_no_card(make_machine):
    result = measure(make_machine(zones=server()), "sleep", "0.1", env={"CUDA_VISIBLE_DEVICES": ""})
    assert set(result["devices"]) == {"CPU package 0", "DRAM 0"}
    assert (result["gpu_energy_j"], result["gpu"]) == (None, None)
    assert summary_of(result["stderr"])["gpus"] == "none"


def test_gpus_overrides_cuda_visible_devices_with_a_warning(make_machine):
    machine = make_machine(gpus=4)
    result = measure(machine, "--gpus", f"0,{machine.uuid(2)}", "true", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert [meter["index"] for meter in result["meters"]] == [0, 2]
    assert "CUDA_VISIBLE_DEVICES" in result["warnings"][0]
    assert result["stderr"].count(result["warnings"][0]) == 1


def test_a_card_that_does_not_exist_is_refused(h100):
    assert_refused(joulemark(h100, "run", "--gpus", "5", "echo", "ran"), 125, "5")


def test_mig_slices_of_one_card_count_once(make_machine):
    machine = make_machine(mig_slices=4)
    slices = ",".join(machine.uuid(0, number) for number in range(2))
    result = measure(machine, *simload("300:0.5"), env={"CUDA_VISIBLE_DEVICES": slices})
    assert list(result["devices"]) == [H100]
    assert_true_to(result, machine.true_energy(result), 0.03)


def test_gpu_and_cpu_are_shown_apart_and_can_be_chosen(make_machine):
    machine = make_machine(zones=server(2))
    both = measure(machine, *simload("500:0.3", "--cpu", 1, "150:0.3"))
    assert set(both["devices"]) == {H100, "CPU package 0", "CPU package 1", "DRAM 0", "DRAM 1"}
    assert both["gpu_energy_j"] + both["cpu_energy_j"] == pytest.approx(both["energy_j"])
    line = summary_of(both["stderr"])
    assert float(line["gpu"][:-1]) == pytest.approx(both["gpu_energy_j"], rel=0.01)
    assert float(line["cpu"][:-1]) == pytest.approx(both["cpu_energy_j"], rel=0.01)
    assert list(measure(machine, "--devices", "gpu", "true")["devices"]) == [H100]
    assert H100 not in measure(machine, "--devices", "cpu", "true")["devices"]


@pytest.mark.parametrize(
    ("zones", "counted"),
    [
        (laptop(), ["cpu0", "dram0"]),
        (dies(mirrored=True), ["cpu0"]),
        (dies(mirrored=False), ["cpu0", "cpu1"]),
        ([Zone("intel-rapl:0", "package-0", "cpu0"), Zone("intel-rapl:1", "novel", "cpu0")], ["cpu0"]),
    ],
    ids=["psys, core, uncore and mmio", "mirrored dies", "independent dies", "an unknown zone"],
)
def test_each_rapl_joule_counts_once(make_machine, zones, counted):
    machine = make_machine(gpus=0, zones=zones)
    result = measure(machine, *simload("--cpu", 0, "100:1"))
    assert len(result["devices"]) == len(counted)
    assert_true_to(result, machine.true_energy(result, *counted), 0.1)


def test_psys_is_shown_apart(make_machine):
    result = measure(make_machine(gpus=0, zones=laptop()), "sleep", "1")
    (psys_j,) = (joules for name, joules in result["uncounted"].items() if "psys" in name)
    assert psys_j == pytest.approx(1.5 * result["energy_j"], rel=0.1)


def test_units_co2_and_cost(h100):
    flags = ["--units", "200", "--co2-per-kwh", "400", "--price-per-kwh", "0.3", "--pue", "1.5"]
    result = measure(h100, *flags, *simload("500:0.2"))
    kwh = result["energy_j"] / 3.6e6 * 1.5
    expected = {"energy_per_unit_j": result["energy_j"] / 200, "co2_g": kwh * 400, "cost": kwh * 0.3}
    assert {field: result[field] for field in expected} == pytest.approx(expected)
    line = summary_of(result["stderr"])
    printed = [float(line["per_unit"][:-1]), float(line["co2"][:-1]), float(line["cost"])]
    assert printed == pytest.approx(list(expected.values()), rel=0.01)


def test_a_country_gives_its_intensity_and_the_credit(h100):
    result = measure(h100, "--country", "fr", "true")
    assert 20 < result["co2_g"] / (result["energy_j"] / 3.6e6) < 90
    assert "Ember" in result["co2_basis"]


def test_an_estimate_is_announced_before_the_work_and_marked_everywhere(no_meters):
    result = measure(no_meters, "sh", "-c", 'echo working >&2; "$@"', "sh", *burn(0.3))
    assert "estimate" in result["stderr"].partition("working")[0]
    assert (result["source"], result["meters"][0]["method"]) == ("estimated", "estimate")
    assert all("estimate" in name for name in result["devices"])
    assert 0.1 * result["energy_j"] < result["energy_err_j"]
    line = summary_of(result["stderr"])
    assert (line["gpus"], line["source"]) == ("none", "estimated")
    assert float(line["total"]) == pytest.approx(result["energy_j"], rel=0.05)
    assert max(significant_digits(line[field]) for field in ("total", "wh", "avg", "peak", "err")) == 2


@pytest.mark.parametrize(
    "shape", ['"$@" & "$@"; wait', '( "$@" & ) | cat; "$@"'], ids=["two children", "an orphan and a child"]
)
def test_an_estimate_counts_the_whole_process_tree(no_meters, shape):
    one_j = measure(no_meters, *burn(0.3))["energy_j"]
    assert measure(no_meters, "sh", "-c", shape, "sh", *burn(0.3))["energy_j"] == pytest.approx(
        2 * one_j, 0.15
    )
    assert measure(no_meters, "sleep", "0.3")["energy_j"] < one_j / 5


def test_no_estimate_refuses_with_the_reason(no_meters):
    assert_refused(joulemark(no_meters, "run", "--no-estimate", "echo", "ran"), 125, "--no-estimate", "RAPL")


def test_asking_for_gpus_alone_never_gives_a_cpu_estimate(no_meters):
    assert_refused(joulemark(no_meters, "run", "--devices", "gpu", "echo", "ran"), 125, "GPU")


def test_estimate_adds_an_unmetered_cpu_only(h100, make_machine):
    mixed = measure(h100, "--estimate", *burn(0.2))
    assert mixed["source"] == summary_of(mixed["stderr"])["source"] == "mixed"
    assert "estimate" in mixed["stderr"].splitlines()[0]
    assert significant_digits(summary_of(mixed["stderr"])["cpu"][:-1]) <= 2
    assert measure(make_machine(zones=server()), "--estimate", "true")["source"] == "measured"
