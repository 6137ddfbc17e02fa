"""The simulator's commands, its /sys tree and its Python helper."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from simulator import (
    PACKAGE_RANGE_UJ,
    SIM_DIR,
    UNPRIVILEGED,
    Machine,
    Zone,
    dies,
    laptop,
    library,
    server,
    simload,
)

ROOT = Path(__file__).parents[1]
QUIET = {"idle_w": 0, "raised_w": 0}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def drawn_j(machine, *devices):
    return machine.true_joules(0, time.monotonic_ns(), *devices)


def zone_file(machine, folder, name="energy_uj"):
    return machine.sysfs / "class/powercap" / folder / name


def zone_j(machine, folder):
    return int(zone_file(machine, folder).read_text()) / 1e6


def test_simload_draws_exactly_its_loads_and_prints_between_them():
    with Machine("h100", "a100", cpus=1, cpu0={"idle_w": 0}, **QUIET) as machine:
        done = machine.run(
            simload(
                *("500:0.02", "--gpu", "all", "--eprint", "start", "--exit", 3, "--repeat", 2),
                *("--gpu", "all", "300:0.01", "--cpu", 0, "100:0.01", "--print", "step {}"),
            )
        )
        assert (done.returncode, done.stdout, done.stderr) == (3, "step 1\nstep 2\n", "start\n")
        assert [drawn_j(machine, device) for device in (0, 1, "cpu0")] == pytest.approx([16, 6, 2])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["500"], "'500'"),
        (["x:1"], "'x'"),
        (["5:-1"], "'-1'"),
        (["--gpu", 1, "5:1"], "no device 1"),
        (["--gpu"], "--gpu"),
        (["--gp", 0], "--gp"),
        (["--set", "lots=1"], "'lots'"),
    ],
)
def test_simload_names_a_bad_argument(arguments, cause):
    with Machine() as machine:
        done = machine.run(simload(*arguments))
    assert done.returncode == 2
    assert cause in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("kept_bytes", [0, 100])
def test_a_damaged_machine_is_refused(kept_bytes, tmp_path):
    with Machine() as machine:
        damaged = tmp_path / "machine"
        damaged.write_bytes(Path(machine.env["JM_SIM"]).read_bytes()[:kept_bytes])
        done = machine.run(simload("5:0"), env={"JM_SIM": str(damaged)})
    assert done.returncode == 2 and "not a whole machine" in done.stderr


def test_a_terminated_simload_stops_drawing():
    with Machine(**QUIET) as machine, subprocess.Popen(simload("500:100"), env=machine.env) as process:
        wait_for(lambda: drawn_j(machine) > 0)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert drawn_j(machine) == drawn_j(machine)


def test_truth_of_a_result_is_found_by_its_unix_time():
    with Machine(**QUIET) as machine:
        started_at = time.time()
        start_ns = machine.schedule(
            [(600, 0.01), (0, 0.01), (200, 0.01)], start_ns=time.monotonic_ns() + 10**8
        )
        wait_for(lambda: time.monotonic_ns() > start_ns + 10**8)
        result = {"started_at": started_at, "duration_s": time.time() - started_at}
        assert machine.true_energy(result) == pytest.approx(drawn_j(machine)) and drawn_j(machine) > 0
        assert machine.true_energy({"started_at": started_at - 5, "duration_s": 4}) == 0
        with pytest.raises(ValueError, match="future"):
            machine.true_energy({"started_at": started_at, "duration_s": 1000})


def test_another_process_spoils_only_a_fragile_counter():
    with Machine("h100", "rtx4090") as machine:
        with machine.poller(gpu=0), machine.poller(gpu=1):
            wait_for(lambda: min(machine.calls("energy", gpu) for gpu in (0, 1)) >= 20)
        assert machine.lost_joules(0) == 0
        assert machine.lost_joules(1) > 0.5


def test_the_environment_is_the_machines_alone(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with Machine(gpus=2, mig_slices=1) as machine:
        assert "CUDA_VISIBLE_DEVICES" not in machine.env
        assert Path(machine.env["JOULEMARK_HOME"]).parent == machine.folder
        assert len({machine.uuid(0), machine.uuid(1), machine.uuid(1, mig_slice=0)}) == 3
    assert not machine.folder.exists()
    with pytest.raises(ValueError, match="closed"):
        machine.load(100)
    with pytest.raises(ValueError, match="idle_watts"):
        Machine(idle_watts=5)


@pytest.mark.parametrize("basic", [False, True])
def test_dlopen_finds_the_driver_asked_for(basic):
    if (SIM_DIR / "plain").exists():
        pytest.skip("Python cannot load a sanitized library")
    program = """import ctypes
nvml, gpu, power = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.c_uint()
nvml.nvmlInit_v2()
nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu))
nvml.nvmlDeviceGetPowerUsage(gpu, ctypes.byref(power))
print(power.value, hasattr(nvml, "nvmlDeviceGetTotalEnergyConsumption"))"""
    with Machine(basic=basic, power_noise=0) as machine:
        assert machine.run([sys.executable, "-c", program]).stdout == f"70000 {not basic}\n"


@pytest.mark.parametrize(
    ("preset", "counter_status"),
    [("h100", 0), ("a100", 0), ("v100", 0), ("rtx4090", 0), ("fragile", 0), ("counterless", 3)],
)
def test_every_preset_answers(preset, counter_status):
    nvml, gpu, value = library(), ctypes.c_void_p(), ctypes.c_uint64()
    with Machine(preset) as machine:
        assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu)) == 0
        assert nvml.nvmlDeviceGetPowerUsage(gpu, ctypes.byref(value)) == 0
        assert 15_000 < value.value < 80_000
        assert nvml.nvmlDeviceGetTotalEnergyConsumption(gpu, ctypes.byref(value)) == counter_status
        assert (machine.lost_joules() > 0) == (preset in ("rtx4090", "fragile"))
        nvml.nvmlShutdown()


def test_zones_show_their_share_and_wrap_at_their_range():
    still = {"cpu0": {"idle_w": 0, "counter_j": PACKAGE_RANGE_UJ / 1e6 - 5}, "dram0": {"idle_w": 0}}
    with Machine(gpus=0, zones=laptop(), **still) as machine:
        core_j = zone_j(machine, "intel-rapl:0:0")
        with zone_file(machine, "intel-rapl:0").open("rb", buffering=0) as held_open:
            machine.run(simload("--cpu", 0, "600:0.02"), check=True)
            wait_for(lambda: abs(zone_j(machine, "intel-rapl-mmio:0") - 7) < 0.001)
            assert re.fullmatch(rb"(7000|6999)\d{3}\n", held_open.read())
        assert zone_j(machine, "intel-rapl:0:0") - core_j == pytest.approx(0.6 * 12, abs=0.001)
        assert zone_j(machine, "intel-rapl:0:2") == pytest.approx(1000, abs=0.001)
        assert zone_file(machine, "intel-rapl:1", "name").read_text() == "psys\n"
        machine.set("cpu0", reset=True)
        wait_for(lambda: zone_j(machine, "intel-rapl:0") == 0)


@pytest.mark.parametrize("mirrored", [False, True])
def test_dies_mirror_one_counter_or_have_their_own(mirrored):
    with Machine(gpus=0, zones=dies(mirrored=mirrored), cpu={"idle_w": 0}) as machine:
        machine.load(100, "cpu0", seconds=0.01)
        expected = pytest.approx([1001, 1001 if mirrored else 1000], abs=0.001)
        wait_for(lambda: [zone_j(machine, f"intel-rapl:{n}") for n in (0, 1)] == expected)


def test_zones_can_be_forbidden_or_dangle():
    package, dram = server()
    zones = [replace(package, root_only=True), dram, Zone("intel-rapl:1", "package-1", "cpu1", dangling=True)]
    with Machine(zones=zones) as machine:
        statuses = [
            machine.run(["cat", zone_file(machine, zone.folder)], **UNPRIVILEGED).returncode for zone in zones
        ]
        assert statuses == [1, 0, 1]
        link = zone_file(machine, "intel-rapl:1").parent
        assert link.is_symlink() and not link.exists()


def test_declarations_agree_with_the_real_header(tmp_path):
    include = os.environ.get("NVML_INCLUDE_DIR")
    if not include:
        pytest.skip("NVML_INCLUDE_DIR does not name the folder of nvml.h")
    layouts = {
        ("gpu_field", "nvmlFieldValue_t"): "scope:scopeId unix_us:timestamp latency_us:latencyUsec "
        "type:valueType status:nvmlReturn value:value",
        ("gpu_sample", "nvmlSample_t"): "unix_us:timeStamp value:sampleValue",
        ("gpu_pci", "nvmlPciInfo_t"): "bus:bus device_id:pciDeviceId id:busId",
        ("gpu_utilization", "nvmlUtilization_t"): "memory_pct:memory",
        ("gpu_temperature", "nvmlTemperature_t"): "sensor:sensorType celsius:temperature",
    }
    constants = {
        "FIELD_CAPPED_NS": "NVML_FI_DEV_PERF_POLICY_POWER",
        "FIELD_ENERGY": "NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION",
        "FIELD_SCOPED_ENERGY": "NVML_FI_DEV_ENERGY",
        "FIELD_POWER_AVERAGE": "NVML_FI_DEV_POWER_AVERAGE",
        "FIELD_POWER_INSTANT": "NVML_FI_DEV_POWER_INSTANT",
        "FIELD_MIN_LIMIT": "NVML_FI_DEV_POWER_MIN_LIMIT",
        "FIELD_MAX_LIMIT": "NVML_FI_DEV_POWER_MAX_LIMIT",
        "FIELD_DEFAULT_LIMIT": "NVML_FI_DEV_POWER_DEFAULT_LIMIT",
        "FIELD_LIMIT": "NVML_FI_DEV_POWER_CURRENT_LIMIT",
        "FIELD_THERMAL_NS": "NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN",
        "REASON_POWER_CAP": "nvmlClocksEventReasonSwPowerCap",
        "REASON_THERMAL": "nvmlClocksEventReasonSwThermalSlowdown",
        "TEMPERATURE_VERSION": "nvmlTemperature_v1",
        "VALUE_U64": "NVML_VALUE_TYPE_UNSIGNED_LONG_LONG",
    }
    ours = (ROOT / "tests/sim/nvml_api.h").read_text()
    constants |= {f"OUR_{name}": f"NVML_ERROR_{name}" for name in re.findall(r"NVML_(\w+) = [1-9]", ours)}
    facts = [f"(long){mine} == (long){real}" for mine, real in constants.items()]
    facts += [f"sizeof &{function}" for function in re.findall(r"\b(nvml\w+)\(", ours)]
    for (mine, real), members in layouts.items():
        facts.append(f"sizeof(struct {mine}) == sizeof({real})")
        pairs = (pair.split(":") for pair in members.split())
        facts += [f"offsetof(struct {mine}, {a}) == offsetof({real}, {b})" for a, b in pairs]
    source = tmp_path / "agree.c"
    source.write_text(
        "#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <stddef.h>\n#include <nvml.h>\n"
        + ours.replace("NVML_", "OUR_").replace("nvml", "our")
        + "".join(f'_Static_assert({fact}, "");\n' for fact in facts)
    )
    subprocess.run(["cc", "-fsyntax-only", "-w", "-I", include, source], check=True)


def test_the_manual_lists_every_key():
    keys = re.findall(r'\{"(\w+)", [A-Z]+, AT', (ROOT / "tests/sim/config.c").read_text())
    manual = set(re.findall(r"`(\w+)", (ROOT / "docs/simulator.md").read_text()))
    assert len(keys) > 50 and not set(keys) - manual
