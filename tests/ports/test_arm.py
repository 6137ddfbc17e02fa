"""The build for Linux on Arm, under qemu-user, against the simulator's driver built for Arm."""

import json

import pytest
from cross_builds import cross_build, require

from harness import H100, assert_true_to, python
from simulator import server, simload


def on_arm(machine, *words):
    require("qemu-aarch64")
    build = cross_build("arm")
    # Only the emulated program gets the Arm driver: the commands that it starts are this machine's.
    libraries = f"LD_LIBRARY_PATH={build}/sim:{machine.env['LD_LIBRARY_PATH']}"
    return machine.run(
        ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", libraries, build / "joulemark", *words]
    )


def json_on_arm(machine, subcommand, *words):
    done = on_arm(machine, subcommand, "--json", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_doctor_finds_the_card(h100):
    assert [meter["name"] for meter in json_on_arm(h100, "doctor")["meters"]] == [H100]


@pytest.mark.parametrize("preset", ["h100", "rtx4090"])
def test_run_finds_the_true_energy(make_machine, preset):
    machine = make_machine(preset)
    result = json_on_arm(machine, "run", *simload("400:2"))
    assert_true_to(result, machine.true_energy(result), 0.03)


def test_counters_in_sys_are_read(make_machine):
    result = json_on_arm(make_machine(gpus=0, zones=server(1)), "run", "sleep", 0.5)
    assert list(result["devices"]) == ["CPU package 0", "DRAM 0"]
    assert result["energy_j"] > 0


def test_compare_finds_the_hungrier_command(h100):
    commands = (" ".join(simload(load)) for load in ("200:0.4", "650:0.4"))
    (block,) = json_on_arm(h100, "compare", "--runs", 3, "--names", "a,b", *commands)["blocks"]
    assert block["commands"][1]["vs_baseline"]["energy_change_pct"] > 50


def test_wrap_passes_every_byte_and_the_exit_status(h100):
    """char is unsigned on Arm."""
    code = """import time
for n in range(1, 5):
    time.sleep(0.2)
    print(f'é step:{n}/4', flush=True)
raise SystemExit(3)"""
    done = on_arm(h100, "wrap", *python(code))
    assert done.returncode == 3
    assert [line.split(" energy:")[0] for line in done.stdout.splitlines()] == [
        f"é step:{n}/4" for n in range(1, 5)
    ]
    assert "J/step" in done.stdout.splitlines()[-1]
