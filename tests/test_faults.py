"""When a meter fails, what was measured is kept, a warning names the rest, and the command is unharmed."""

import contextlib
import json
import os
import shutil
import time

import pytest

from harness import (
    H100,
    JOULEMARK,
    PATIENCE_S,
    assert_true_to,
    joulemark,
    measure,
    python,
    started,
    summary_of,
    wait_until,
)
from simulator import PACKAGE_RANGE_UJ, SIM_DIR, UNPRIVILEGED, Zone, server, simload

SECOND_H100 = H100.replace("GPU 0", "GPU 1")


def assert_warned(result, *words):
    told = [warning for warning in result["warnings"] if all(word in warning for word in words)]
    assert told, result
    assert result["stderr"].count(told[0]) == 1
    assert len(result["warning_codes"]) > 0


def assert_partial(result):
    assert result["partial"], result
    assert summary_of(result["stderr"])["partial"] == "yes"


def assert_nothing_made_up(result, machine, at_least):
    assert at_least < result["energy_j"] / machine.true_energy(result) < 1.05, result
    assert result["peak_w"] < 700 * len(result["devices"]), result


def test_a_driver_reload_loses_one_step_at_most_and_is_told(h100):
    result = measure(h100, *simload("500:1", "--set", "gpu0.reset=1", "500:1"))
    assert_nothing_made_up(result, h100, at_least=0.75)
    assert_warned(result, "GPU 0")


@pytest.mark.parametrize("glitch", ["low", "high"])
def test_one_wild_reading_changes_nothing(h100, glitch):
    result = measure(h100, *simload("500:0.6", "--set", f"gpu0.glitch={glitch}", "500:0.6"))
    assert_true_to(result, h100.true_energy(result), 0.02)
    assert result["peak_w"] < 600


def test_a_card_lost_during_the_run_keeps_its_energy_so_far(make_machine):
    machine = make_machine(gpus=2)
    result = measure(machine, *simload("--gpu", "all", "500:1", "--set", "gpu1.lost=1", "500:1"))
    assert result["devices"][H100] == pytest.approx(machine.true_energy(result, 0), rel=0.03)
    assert 350 < result["devices"][SECOND_H100] < machine.true_energy(result, 1) - 350
    assert_warned(result, "GPU 1")
    assert_partial(result)


@pytest.mark.parametrize(
    "fault",
    [
        {"lost": True},
        {"no_permission": True},
        {"counter": "off", "power": "off", "instant": "off", "average": "off"},
    ],
    ids=["lost", "forbidden", "neither energy nor power"],
)
def test_a_card_that_never_answers_is_named_before_the_work(make_machine, fault):
    machine = make_machine(gpus=2, gpu1=fault)
    result = measure(machine, *simload("--eprint", "working", "500:0.5"))
    assert list(result["devices"]) == [H100]
    assert_true_to(result, machine.true_energy(result, 0), 0.03)
    assert "GPU 1" in result["stderr"].partition("working")[0]
    assert_warned(result, "GPU 1")
    assert_partial(result)


def test_a_driver_that_fails_for_a_while_is_tried_again(h100):
    load = ["500:0.5", "--set", "gpu0.error=unknown", "500:0.5", "--set", "gpu0.error=none", "500:2"]
    result = measure(h100, *simload(*load))
    assert_nothing_made_up(result, h100, at_least=0.7)
    assert result["energy_j"] > 0.97 * h100.true_energy(result) or result["partial"]


@pytest.mark.parametrize("calls", ["energy", "all"])
def test_a_hung_driver_cannot_keep_us_from_ending_with_the_commands_status(h100, calls):
    load = simload("500:1", "--set", f"gpu0.hang={calls}", "500:0.5", "--exit", 9)
    done = joulemark(h100, "run", "--json", *load, timeout=PATIENCE_S)
    result = {**json.loads(done.stdout), "stderr": done.stderr}
    assert done.returncode == result["exit_code"] == 9
    assert_nothing_made_up(result, h100, at_least=0.4)
    assert_warned(result, "GPU 0")


@pytest.mark.parametrize("calls", ["init", "all", "energy"])
def test_a_driver_that_hangs_from_the_start_does_not_stop_the_command(make_machine, calls):
    machine = make_machine(hang=calls, zones=server())
    result = measure(machine, "sleep", "0.2", timeout=PATIENCE_S)
    assert result["devices"]["CPU package 0"] > 0
    assert_warned(result, "GPU")
    assert_partial(result)


@pytest.mark.parametrize("answer", ["not_supported", "not_ready"])
def test_power_is_integrated_where_the_counter_does_not_answer(make_machine, answer):
    machine = make_machine(counter=answer)
    result = measure(machine, *simload("500:2"))
    assert result["meters"][0]["method"] == "power"
    assert_true_to(result, machine.true_energy(result), 0.05)


def test_a_few_zero_watt_readings_are_no_idle_card(make_machine):
    machine = make_machine("counterless")
    result = measure(machine, *simload("200:1", "--set", "gpu0.zero_power=3", "200:1"))
    assert_true_to(result, machine.true_energy(result), 0.05)


@pytest.mark.parametrize("keys", [{"stuck": True}, {"counter_gain": 0.57}], ids=["stuck", "wrong rate"])
def test_a_counter_that_disagrees_with_power_gives_way_to_it(make_machine, keys):
    machine = make_machine(**keys)
    result = measure(machine, *simload("500:6"))
    assert_true_to(result, machine.true_energy(result), 0.05)
    assert result["meters"][0]["method"] == "power"
    assert_warned(result, "GPU 0")


def test_another_program_polling_a_fragile_counter_is_caught(make_machine):
    machine = make_machine("rtx4090")
    with machine.poller():
        result = measure(machine, *simload("400:6"))
    assert_true_to(result, machine.true_energy(result), 0.05)
    assert_warned(result, "GPU 0")


def test_ranks_on_one_fragile_card_share_their_readings(make_machine):
    machine = make_machine("rtx4090")
    machine.load(400)
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(started(machine, [JOULEMARK, "run", "--json", "sleep", 3])) for _ in range(4)
        ]
        results = [json.loads(rank.out.drain()) for rank in ranks]
    assert machine.calls("energy,instant") <= 2 + (time.monotonic() - began) / 2
    for result in results:
        assert_true_to(result, machine.true_energy(result), 0.03)


def test_a_killed_run_leaves_no_lock_behind(make_machine):
    machine = make_machine(known=False)
    with started(machine, [JOULEMARK, "run", "true"]):
        wait_until(lambda: machine.calls("energy") > 0)
    result = measure(machine, *simload("500:0.5"))
    assert_true_to(result, machine.true_energy(result), 0.03)


@pytest.fixture
def energy_file(no_meters):
    """One RAPL package whose counter only the test moves."""
    zone = no_meters.sysfs / "class/powercap/intel-rapl:0"
    zone.mkdir()
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text(f"{PACKAGE_RANGE_UJ}\n")
    return zone / "energy_uj"


def measure_counter(machine, energy_file, first, *later):
    """The counter shows each value for 0.3 s."""
    energy_file.write_text(f"{first}\n")
    mover = """
import os, sys, time
for value in sys.argv[2:]:
    time.sleep(0.3)
    with open(sys.argv[1] + ".new", "w") as new:
        print(value, file=new)
    os.rename(new.name, sys.argv[1])
time.sleep(0.3)"""
    return measure(machine, *python(mover, energy_file, *later))


def test_rapl_wraps_at_its_own_range(no_meters, energy_file):
    result = measure_counter(no_meters, energy_file, PACKAGE_RANGE_UJ - 5_000_000, 7_000_000)
    assert result["energy_j"] == pytest.approx(12, abs=0.001)
    assert not result["partial"]


def test_a_rapl_restart_is_no_wrap(no_meters, energy_file):
    middle = PACKAGE_RANGE_UJ // 2
    result = measure_counter(no_meters, energy_file, middle, middle + 5_000_000, 1_000, 4_001_000)
    assert result["energy_j"] == pytest.approx(9, abs=0.01)
    assert_warned(result, "CPU package 0")
    assert_partial(result)


@pytest.mark.parametrize("junk", ["", "junk", "-5"])
def test_a_failed_rapl_read_is_no_sample(no_meters, energy_file, junk):
    result = measure_counter(no_meters, energy_file, 50_000_000, 53_000_000, junk, 58_000_000)
    assert result["energy_j"] == pytest.approx(8, abs=0.001)


def test_wraps_are_caught_under_a_long_interval(make_machine):
    machine = make_machine(gpus=0, zones=[Zone("intel-rapl:0", "package-0", "cpu0", range_uj=200_000_000)])
    result = measure(machine, "--interval", "60s", *simload("--cpu", 0, "150:3"))
    assert_true_to(result, machine.true_energy(result, "cpu0"), 0.05)


def test_rapl_that_is_for_root_only_is_explained_and_the_gpu_is_still_measured(make_machine):
    machine = make_machine(zones=[Zone("intel-rapl:0", "package-0", "cpu0", root_only=True)])
    # An ordinary user may have no way into the checkout.
    program = shutil.copy(JOULEMARK, machine.folder)
    shutil.copy(SIM_DIR / "libnvidia-ml.so.1", machine.folder)
    options = {"env": {"LD_LIBRARY_PATH": str(machine.folder)}, "cwd": machine.folder, **UNPRIVILEGED}
    done = machine.run([program, "run", "--json", "true"], **options)
    result = {**json.loads(done.stdout), "stderr": done.stderr}
    assert (list(result["devices"]), result["cpu_energy_j"]) == ([H100], None)
    assert_warned(result, "CPU", "chmod")
    assert_partial(result)


def test_rapl_that_a_container_masks_names_the_mount(make_machine):
    result = measure(make_machine(zones=[Zone("intel-rapl:0", "package-0", "cpu0", dangling=True)]), "true")
    assert_warned(result, "masked", "/sys/devices/virtual/powercap")


@pytest.mark.parametrize("answer", ["driver_not_loaded", "version_mismatch"])
def test_a_driver_that_does_not_start_gives_a_labelled_estimate(make_machine, answer):
    result = measure(make_machine(init=answer, known=False), "true")
    assert result["source"] == summary_of(result["stderr"])["source"] == "estimated"
    assert "driver" in result["stderr"].lower()


def test_no_sys_and_no_proc_at_all(no_meters):
    roots = dict.fromkeys(("JOULEMARK_SYSFS", "JOULEMARK_PROCFS"), os.devnull)
    result = measure(no_meters, *python("sum(range(3_000_000))"), env=roots)
    assert result["source"] == "estimated"
    assert result["energy_j"] > 0
