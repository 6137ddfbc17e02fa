"""Jetson, Grace, Cray, the ACPI meter and batteries: which of them make the total, on stand-in /sys trees."""

import json
import sys

import pytest

from harness import H100, assert_refused, joulemark, json_of, measure, python, summary_of
from simulator import BUILD_DIR, UNPRIVILEGED, Zone, server
from trees import BATTERY, acpi_meter, battery, link, recorded, ticking, watts_of, write

NAP = ("sleep", 0.3)
CELL = "Whole machine (battery)"
RAPL = ["CPU package 0", "DRAM 0"]
GH200 = "NVIDIA GH200 480GB"


def near(watts):
    return pytest.approx(watts, rel=0.001)


def test_a_recorded_battery_is_the_total_where_there_is_nothing_else(no_meters):
    recorded(no_meters, "power_supply_laptop.tsv")
    result = measure(no_meters, "--estimate", *NAP)
    assert watts_of(result) == {CELL: near(4.83)}
    assert (result["source"], result["attribution"], result["partial"]) == (
        "measured",
        "whole_machine",
        False,
    )
    assert (result["gpu_energy_j"], result["cpu_energy_j"]) == (None, None)
    assert result["whole_machine"] == {key: result[key] for key in ("energy_j", "energy_err_j")} | {
        "counted": True
    }
    assert result["warning_codes"] == ["whole_machine", "inseparable"]
    assert result["energy_err_j"] > result["energy_j"], "the battery cannot have seen so short a run"
    assert summary_of(result["stderr"])["covers"] == "whole_machine"


def test_a_battery_is_shown_apart_from_rapl(make_machine):
    machine = make_machine(gpus=0, zones=server(1))
    battery(machine, 20)
    acpi_meter(machine, 0, 0)
    result = measure(machine, "sleep", 1)
    assert list(result["devices"]) == RAPL
    assert sum(result["devices"].values()) == near(result["energy_j"])
    assert watts_of(result, "uncounted") == {CELL: near(20)}
    assert not result["whole_machine"]["counted"]
    assert "whole_machine" not in result["warning_codes"]
    assert "whole_machine" in summary_of(result["stderr"])
    assert f"{CELL} (not in the total)" in joulemark(machine, "doctor").stdout
    assert f"{CELL} power:20.0W covers:machine counted:no" in joulemark(machine, "top", "--count", 2).stdout


def test_a_battery_covers_for_forbidden_rapl_but_not_for_one_kind_of_device(make_machine):
    machine = make_machine(gpus=0, zones=[Zone("intel-rapl:0", "package-0", "cpu0", root_only=True)])
    battery(machine, 20)
    result = measure(machine, *NAP, **UNPRIVILEGED)
    assert (list(result["devices"]), result["partial"]) == ([CELL], False)
    assert measure(machine, "--devices", "cpu", "true", **UNPRIVILEGED)["source"] == "estimated"
    assert_refused(joulemark(machine, "run", "--devices", "gpu", "true"), 125, "no GPU energy meter")


def test_batteries_add_up_by_current_too_and_a_mouse_is_none(no_meters):
    write(
        no_meters, BATTERY, type="Battery", status="Discharging", current_now=-1500000, voltage_now=12000000
    )
    cell = {"type": "Battery", "status": "Discharging", "power_now": 2000000}
    write(no_meters, "devices/BAT1", **cell)
    link(no_meters, "class/power_supply/BAT1", "devices/BAT1")
    write(no_meters, "class/power_supply/BAT2", **cell | {"status": "Not charging"})
    write(no_meters, "class/power_supply/hidpp_battery_0", scope="Device", **cell)
    assert measure(no_meters, *NAP)["avg_w"] == near(20)


@pytest.mark.parametrize(("status", "online"), [("Charging", 0), ("Full", 1), ("Discharging", 1)])
def test_a_plugged_in_battery_is_no_meter(no_meters, status, online):
    battery(no_meters, 20, status)
    write(no_meters, "class/power_supply/AC", type="Mains", online=online)
    result = measure(no_meters, "true")
    assert (result["source"], result["whole_machine"]) == ("estimated", None)
    assert "plugged in" in result["warnings"][0]


PLUG_IN = """
import sys, time
time.sleep(1)
open(sys.argv[1] + "/status", "w").write("Charging")
open(sys.argv[1] + "/power_now", "w").write("90000000")
time.sleep(3)
"""


def test_plugging_in_leaves_the_rest_of_the_run_unmeasured(no_meters):
    battery(no_meters, 20)
    result = measure(no_meters, *python(PLUG_IN, no_meters.sysfs / BATTERY))
    assert result["partial"]
    assert 0 < result["energy_j"] < 20 * (result["duration_s"] - 2.5)
    assert "plugged in" in result["warnings"][result["warning_codes"].index("meter_lost")]


def test_plugging_in_does_not_touch_a_total_from_rapl(make_machine):
    machine = make_machine(gpus=0, zones=server(1))
    battery(machine, 20)
    result = measure(machine, *python(PLUG_IN, machine.sysfs / BATTERY))
    assert (result["whole_machine"], result["uncounted"]) == (None, {CELL: None})
    assert "whole_machine_lost" in result["warning_codes"]
    assert "meter_lost" not in result["warning_codes"]


@pytest.mark.parametrize("inner", [True, False])
def test_only_one_node_meter_is_the_total(no_meters, inner):
    acpi_meter(no_meters, 2, 350, inner=inner)
    acpi_meter(no_meters, 10, 351, inner=inner)
    write(no_meters, "class/hwmon/hwmon0", name="nvme", power1_average=5000000)
    battery(no_meters, 20)
    result = measure(no_meters, *NAP)
    assert watts_of(result) == {"Whole node (ACPI)": near(350)}
    assert list(result["uncounted"]) == ["ACPI meter 1", CELL]
    assert result["whole_machine"]["energy_j"] == result["energy_j"]


def test_a_node_meter_stands_in_for_a_card_that_gives_no_reading(make_machine):
    machine = make_machine("counterless", unsupported="all")
    acpi_meter(machine, 0, 350)
    result = measure(machine, *NAP)
    assert (list(result["devices"]), result["partial"]) == (["Whole node (ACPI)"], False)


def test_a_node_meter_that_reads_nothing_is_not_used(no_meters):
    acpi_meter(no_meters, 0, 0)
    assert measure(no_meters, "true")["source"] == "estimated"


def grace(machine, sockets=1, **parts):
    parts = parts or {"Module": 500, "Grace": 150, "CPU": 120, "SysIO": 10}
    for socket in range(sockets):
        for number, (part, watts) in enumerate(parts.items()):
            acpi_meter(machine, 4 * socket + number, watts, f"{part} Power Socket {socket}")


@pytest.mark.parametrize("with_sensors", [True, False])
def test_grace_hopper_counts_its_cpu_once(make_machine, with_sensors):
    machine = make_machine("h100", name=GH200, known=False)
    if with_sensors:
        grace(machine)
    result = measure(machine, "--estimate", *NAP)
    assert (list(result["devices"]), result["source"]) == ([f"GPU 0 {GH200}"], "measured")
    assert (result["meters"][0]["covers"], result["warning_codes"][0]) == ("gpu_and_cpu", "gpu_includes_cpu")
    assert len(result["uncounted"]) == 4 * with_sensors


@pytest.mark.parametrize(
    ("parts", "words", "env", "counted"),
    [
        ({}, [], {}, {"Grace module": 500}),
        ({}, ["--devices", "cpu"], {}, {"CPU Grace": 150}),
        ({}, [], {"CUDA_VISIBLE_DEVICES": ""}, {"CPU Grace": 150}),
        ({"Grace": 150, "CPU": 120, "SysIO": 10}, ["--estimate"], {}, {"CPU Grace": 150}),
        ({"CPU": 120, "SysIO": 10}, [], {}, {"CPU cores Grace": 120, "SysIO Grace": 10}),
    ],
)
def test_grace_counts_one_level_of_its_nested_sensors(no_meters, parts, words, env, counted):
    grace(no_meters, 2, **parts)
    result = measure(no_meters, *words, *NAP, env=env)
    assert watts_of(result) == {
        f"{name} {n}": near(watts) for name, watts in counted.items() for n in range(2)
    }


def jetson(machine, old, **rails):
    for place, (label, watts) in enumerate(rails.items()):
        chip, channel = divmod(place, 3)
        if old:
            files = {f"rail_name_{channel}": label, f"in_power{channel}_input": watts * 1000}
            write(machine, f"bus/i2c/drivers/ina3221x/1-004{chip}/iio:device{chip}", **files)
        else:
            n = channel + 1
            files = {f"in{n}_label": label, f"in{n}_input": 5000, f"curr{n}_input": watts * 200}
            sums = {"in7_label": "sum of shunt voltages", "in7_input": 900, "curr4_input": 900}
            write(machine, f"bus/i2c/drivers/ina3221/1-004{chip}/hwmon/hwmon{chip}", **files, **sums)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    ("rails", "counted"),
    [
        ({"VDD_IN": 12, "VDD_CPU_GPU_CV": 6, "VDD_SOC": 3}, 1),
        ({"POM_5V_IN": 5, "POM_5V_GPU": 2, "POM_5V_CPU": 1}, 1),
        ({"VDD_GPU_SOC": 20, "VDD_CPU_CV": 0, "VIN_SYS_5V0": 7, "NC": 0, "VDDQ_VDD2_1V8AO": 2}, 3),
    ],
)
def test_jetson_counts_nested_rails_once(no_meters, old, rails, counted):
    jetson(no_meters, old, **rails)
    result = measure(no_meters, "--estimate", *NAP)
    expected = [(f"Jetson {label}", near(watts)) for label, watts in rails.items() if label != "NC"]
    assert watts_of(result) == dict(expected[:counted])
    assert watts_of(result, "uncounted") == dict(expected[counted:])
    assert not result["partial"]


def test_jetson_rails_for_root_only_name_the_cure(no_meters):
    jetson(no_meters, True, POM_5V_IN=5)
    next(no_meters.sysfs.rglob("in_power0_input")).chmod(0)
    reasons = {
        device["code"]: device for device in json_of(no_meters, "doctor", **UNPRIVILEGED)["unavailable"]
    }
    assert "chmod" in reasons["rails_forbidden"]["cure"]


def cray(machine):
    def publish(seconds):
        files = {"freshness": int(seconds * 10), "raw_scan_hz": 10}
        for prefix, watts in {"": 900, "cpu_": 200, "memory_": 80, "accel0_": 400, "accel1_": 0}.items():
            files[f"{prefix}energy"] = f"{int(watts * seconds)} J {int(seconds * 1e6)} us"
            files[f"{prefix}power"] = f"{watts} W"
        write(machine, "cray/pm_counters", **files)

    return ticking(publish, 0.1)


def test_a_cray_node_is_not_added_to_its_parts(no_meters):
    with cray(no_meters):
        result = measure(no_meters, "sleep", 2)
    assert watts_of(result) == {"Whole node (Cray)": pytest.approx(900, rel=0.25)}
    assert list(result["uncounted"]) == ["CPUs (Cray)", "Memory (Cray)", "Accelerator 0 (Cray)"]


def test_cray_parts_stand_in_for_rapl_only(h100, make_machine):
    with cray(h100):
        result = measure(h100, "--estimate", "sleep", 2)
    assert list(result["devices"]) == [H100, "CPUs (Cray)", "Memory (Cray)"]
    assert result["cpu_energy_j"] == pytest.approx(280 * result["duration_s"], rel=0.25)
    machine = make_machine(gpus=0, zones=server(1))
    with cray(machine):
        assert list(measure(machine, *NAP)["devices"]) == RAPL


def test_a_recording_replays_with_its_labels(no_meters, tmp_path):
    grace(no_meters)
    live = measure(no_meters, "--record", tmp_path / "r.jsonl", *NAP)
    replayed = json_of(no_meters, "replay", tmp_path / "r.jsonl")
    for key in ("devices", "uncounted", "whole_machine", "energy_err_j", "warnings", "attribution"):
        assert replayed[key] == live[key], key


def test_compare_says_that_it_weighs_the_whole_machine(no_meters):
    acpi_meter(no_meters, 0, 350)
    comparison = json_of(no_meters, "compare", "--runs", 2, "--warmup", 0, "sleep 0.1", "sleep 0.2")
    assert [command["avg_w"]["median"] for command in comparison["blocks"][0]["commands"]] == [near(350)] * 2
    assert "Whole node (ACPI): the total is this meter's" in comparison["stderr"]


@pytest.mark.skipif((BUILD_DIR / "sim/plain").exists(), reason="Python cannot load a sanitized library")
def test_a_session_takes_a_battery_for_a_meter(no_meters):
    battery(no_meters, 20)
    program = """
import json, time, joulemark
with joulemark.Session() as session, session.phase("nap") as phase:
    time.sleep(0.3)
print(json.dumps([phase.avg_w, phase.whole_machine["counted"], phase.final]))
"""
    done = no_meters.run([sys.executable, "-c", program], env={"PYTHONPATH": str(BUILD_DIR / "python")})
    assert json.loads(done.stdout) == [near(20), True, True], done.stderr


def test_matcha_lists_no_node_meter_among_its_gpus(h100, tmp_path):
    acpi_meter(h100, 0, 350)
    joulemark(h100, "matcha", "run", "--output", tmp_path / "out.jsonl", "true", check=True)
    start = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert [gpu["name"] for gpu in start["gpus"]] == [H100.removeprefix("GPU 0 ")]


def test_cray_counters_for_root_only_are_named(no_meters):
    write(no_meters, "cray/pm_counters", energy="5000 J", power="200 W")
    (no_meters.sysfs / "cray/pm_counters/energy").chmod(0)
    unavailable = json_of(no_meters, "doctor", **UNPRIVILEGED)["unavailable"]
    assert "cray_forbidden" in [device["code"] for device in unavailable]
