"""`doctor` says what each meter is like, and why the rest cannot be read."""

import re
from pathlib import Path

import pytest

from harness import H100, PATIENCE_S, joulemark, json_of, wait_until
from simulator import Zone, dies, laptop


def prose_of(machine, *words):
    done = joulemark(machine, "doctor", *words)
    assert (done.returncode, done.stderr) == (0, "")
    return " ".join(done.stdout.split())


def examined_card(machine):
    """On a busy machine a test may be unclear, and says so; it must never be wrong."""

    def verdict():
        card = json_of(machine, "doctor")["meters"][0]
        return card if card["reading_disturbs"] is not None else None

    return wait_until(verdict)


@pytest.mark.parametrize("period_ms", [20, 103.1])
def test_a_sturdy_card_and_its_measured_period(make_machine, period_ms):
    machine = make_machine(counter_period_ms=period_ms, known=False)
    card = examined_card(machine)
    assert (card["name"], card["id"], card["method"]) == (H100, machine.uuid(), "counter")
    assert card["reading_disturbs"] is False
    assert card["period_s"] * 1000 == pytest.approx(period_ms, rel=0.02)
    assert card["power_w"] == pytest.approx(70, rel=0.1)
    assert card["warnings"] == []


def test_a_fragile_card_of_an_unknown_family_is_found_out(make_machine):
    assert examined_card(make_machine("fragile"))["reading_disturbs"] is True


def test_a_family_known_to_be_fragile_is_not_tested(make_machine):
    machine = make_machine("rtx4090")
    assert "reads disturb it yes" in prose_of(machine)
    assert machine.calls("energy,instant") <= 5


def test_the_page_for_a_healthy_card(h100):
    prose = prose_of(h100)
    assert prose.startswith(f"{H100} id {h100.uuid()}")
    assert re.search(r"update period (9\d|10\d)\.\d ms reads disturb it no", prose)
    assert re.search(r"power limit [a-z ]+ \(\d+ to 700 W\) clock lock \w+", prose)
    assert prose.endswith("Energy is measured, on 1 device.")


def test_no_setting_is_changed(make_machine):
    machine = make_machine(limit_w=432)
    json_of(machine, "doctor")
    assert machine.calls("set_clocks") == 0
    assert "limit:432W" in joulemark(machine, "top", "--count", 1).stdout


@pytest.mark.parametrize("keys", [{"counter_gain": 0.57}, {"stuck": True}], ids=["wrong rate", "stuck"])
def test_a_counter_that_disagrees_with_power_is_warned_of(make_machine, keys):
    card = json_of(make_machine(**keys), "doctor")["meters"][0]
    if "counter_gain" in keys:
        assert card["counter_to_power"] == pytest.approx(keys["counter_gain"], abs=0.08)
    assert card["warnings"]


def test_a_card_without_a_counter_names_its_method(make_machine):
    assert "method power, polled and integrated" in prose_of(make_machine("counterless"))


def test_zones_outside_the_total_say_so(make_machine):
    machine = make_machine(gpus=0, zones=laptop())
    meters = json_of(machine, "doctor")["meters"]
    assert {meter["name"] for meter in meters if meter["counted"]} == {"CPU package 0", "DRAM 0"}
    assert all(meter["note"] for meter in meters if not meter["counted"])
    assert re.search(r"psys[^()]*\)? \(not in the total\)", prose_of(machine))


@pytest.mark.parametrize("mirrored", [True, False])
def test_it_says_whether_dies_mirror_one_counter(make_machine, mirrored):
    prose = prose_of(make_machine(gpus=0, zones=dies(mirrored=mirrored)))
    assert ("on 1 device" if mirrored else "on 2 devices") in prose
    assert "mirror" in prose or not mirrored


def test_with_no_meter_each_kind_gets_a_reason_and_a_cure(no_meters):
    checkup = json_of(no_meters, "doctor")
    assert (checkup["schema"], checkup["source"]) == (1, "estimated")
    assert [meter["method"] for meter in checkup["meters"]] == ["estimate"]
    assert len(checkup["unavailable"]) == 2
    prose = prose_of(no_meters)
    for device in checkup["unavailable"]:
        assert f"{device['name']}: not measured reason {device['reason']} cure {device['cure']}" in prose
    assert "gives an estimate" in prose


def test_masked_rapl_is_told_from_absent(make_machine):
    machine = make_machine(gpus=0, zones=[Zone("intel-rapl:0", "package-0", "cpu0", dangling=True)])
    (cpu,) = json_of(machine, "doctor", "--devices", "cpu")["unavailable"]
    assert cpu["code"] == "rapl_masked"
    assert "JOULEMARK_SYSFS" in cpu["cure"]


def test_a_card_that_gives_no_reading_is_not_called_measured(make_machine):
    prose = prose_of(make_machine(counter="off", power="off", instant="off"))
    assert H100 in prose
    assert "Energy is measured" not in prose
    assert "No meter can be read" in prose


def test_a_stuck_package_promises_neither_a_measurement_nor_an_estimate(no_meters):
    zone = Path(no_meters.env["JOULEMARK_SYSFS"], "class/powercap/intel-rapl:0")
    zone.mkdir(parents=True)
    (zone / "name").write_text("package-0")
    (zone / "energy_uj").write_text("5")
    assert prose_of(no_meters).endswith("No meter can be read.")


def test_a_lost_card_does_not_hide_the_healthy_one(make_machine):
    checkup = json_of(make_machine(gpus=2, gpu1={"lost": True}), "doctor", "--devices", "gpu")
    assert [meter["name"] for meter in checkup["meters"]] == [H100]
    assert ["GPU 1" in device["name"] for device in checkup["unavailable"]] == [True]


@pytest.mark.parametrize("calls", ["init", "energy", "limits"])
def test_a_hung_driver_does_not_hang_the_doctor(make_machine, calls):
    done = joulemark(make_machine(hang=calls), "doctor", timeout=PATIENCE_S)
    assert done.returncode == 0
    assert "GPU" in done.stdout


def test_a_cards_name_cannot_steer_the_terminal(make_machine):
    assert "GPU 0 Evil?[2J" in prose_of(make_machine(name="Evil\x1b[2J"))
