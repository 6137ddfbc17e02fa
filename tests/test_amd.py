"""AMD and Intel GPUs, on stand-in /sys trees and a stand-in AMD SMI."""

import pytest

from harness import H100, assert_refused, joulemark, json_of, measure, summary_of
from simulator import SIM_DIR, UNPRIVILEGED, server
from trees import amd_card, drm_card, gpu_metrics, link, recorded, ticking, watts_of, write

NAP = ("sleep", 0.3)
LONG_NAP = ("sleep", 2)
MI250X = "AMD Instinct MI250X"


def smi(*gpus, release=24, folder="amd"):
    """Each GPU is (socket, bdf, counter_w, current_w, average_w, model)."""
    words = [release, *(word for gpu in gpus for word in gpu)]
    return {"JM_AMD_SMI": " ".join(map(str, words)), "LD_LIBRARY_PATH": f"{SIM_DIR / folder}:{SIM_DIR}"}


def near(watts, share=0.01):
    return pytest.approx(watts, rel=share)


def codes_of(result):
    """Whether a short run is inseparable depends on how busy this machine is."""
    return [code for code in result["warning_codes"] if code != "inseparable"]


def indices(result):
    return [meter["index"] for meter in result["meters"] if meter["kind"] == "gpu"]


@pytest.mark.parametrize(
    ("release", "current", "average"), [(23, -1, 200), (24, 200, -1), (24, -1, 200), (26, -1, 200)]
)
def test_either_power_field_of_each_release_serves_without_a_counter(no_meters, release, current, average):
    result = measure(no_meters, *NAP, env=smi((0, 0x300, -1, current, average, "MI300X"), release=release))
    assert watts_of(result) == {"GPU 0 AMD Instinct MI300X": near(200)}
    assert result["meters"][0]["method"] == "power"


def test_the_library_and_sys_show_one_card_once(no_meters):
    amd_card(no_meters, 0, 999, "74a1", bus=3, unique_id="abcdef0123456789", gpu_busy_percent=77)
    env = smi((0, 0x300, 400, 400, -1, "MI300X"))
    result = measure(no_meters, *LONG_NAP, env=env)
    assert watts_of(result) == {"GPU 0 AMD Instinct MI300X": near(400, 0.05)}
    assert (result["meters"][0]["method"], result["meters"][0]["id"]) == ("counter", "GPU-abcdef0123456789")
    assert (result["gpu"]["busy_pct"], result["attribution"]) == (77, "whole_gpu")
    assert json_of(no_meters, "doctor", env=env)["meters"][0]["backend"] == "amdsmi"


@pytest.mark.parametrize(
    ("release", "odd", "folder"), [(23, 0, "amd"), (26, -1, "amd"), (24, 0, "amd-basic")]
)
def test_the_two_dies_of_an_mi250x_count_once(no_meters, release, odd, folder):
    dies = [(n, (n + 1) << 8, *((odd, -1, odd) if n % 2 else (89, -1, 89)), "MI250X") for n in range(8)]
    env = smi(*dies, release=release, folder=folder)
    result = measure(no_meters, "sleep", 1, env=env)
    assert indices(result) == [0, 2, 4, 6]
    assert (result["avg_w"], result["partial"]) == (near(4 * 89, 0.1), False)
    odd_die = measure(no_meters, "true", env={**env, "ROCR_VISIBLE_DEVICES": "3"})
    assert indices(odd_die) == [2]
    assert "gpu_meter_shared" in odd_die["warning_codes"]


def test_dies_are_paired_in_sys_too_but_a_silent_card_of_another_model_is_missed(no_meters):
    for number, (watts, model) in enumerate([(89, "7408"), (0, "7408"), (50, "740f"), (None, "740f")]):
        amd_card(no_meters, number, watts, model)
    result = measure(no_meters, *NAP)
    assert watts_of(result) == {f"GPU 0 {MI250X}": near(89), "GPU 2 AMD Instinct MI210": near(50)}
    assert result["partial"]
    assert "GPU 3 AMD Instinct MI210 not measured" in result["stderr"]
    assert "shared by GPUs 0 to 1" in json_of(no_meters, "doctor")["meters"][0]["note"]


@pytest.mark.parametrize("folder", ["amd", "amd-basic"])
def test_partitions_that_repeat_their_socket_count_once(no_meters, folder):
    partitions = [(n // 4, (n // 4 + 1) << 8 | n % 4, -1, 300, -1, "MI300X") for n in range(8)]
    env = smi(*partitions, folder=folder)
    assert measure(no_meters, *NAP, env=env)["avg_w"] == near(600)
    assert indices(measure(no_meters, "true", env={**env, "HIP_VISIBLE_DEVICES": "5,6"})) == [4]


def test_partitions_in_sys_are_no_cards(no_meters):
    for number in range(2):
        amd_card(no_meters, number, 300, "74a1", current_compute_partition="CPX")
    write(
        no_meters, "devices/platform/amdgpu_xcp_0", uevent="MODALIAS=platform:amdgpu_xcp_0", vendor="0x1002"
    )
    link(no_meters, "class/drm/card2/device", "devices/platform/amdgpu_xcp_0")
    result = measure(no_meters, *NAP)
    assert (indices(result), result["avg_w"], result["partial"]) == ([0, 8], near(600), False)
    assert indices(measure(no_meters, "true", env={"ROCR_VISIBLE_DEVICES": "9"})) == [8]


@pytest.mark.parametrize(
    ("counter_w", "code"), [(0, "counter_stuck"), (100, "counter_mismatch"), (600, "counter_mismatch")]
)
@pytest.mark.parametrize("power", [(300, -1), (-1, 300)])
def test_a_stuck_or_wrong_counter_gives_way_to_power(no_meters, counter_w, code, power):
    result = measure(no_meters, *LONG_NAP, env=smi((0, 0x300, counter_w, *power, "MI100")))
    assert (result["avg_w"], result["meters"][0]["method"]) == (near(300), "power")
    assert code in result["warning_codes"]


def test_every_version_of_gpu_metrics(no_meters):
    """Six cards have only the counter, and six only the power figure."""
    versions = range(1, 7)
    counters = [amd_card(no_meters, n, None, linked=False) for n in versions]
    for n in versions:
        amd_card(no_meters, n + 6, None, linked=False, gpu_metrics=gpu_metrics(n, None, 100 + n))

    def publish(seconds):
        for n, device in zip(versions, counters):
            write(no_meters, device, gpu_metrics=gpu_metrics(n, 200 * seconds, 0xFFFF))

    with ticking(publish, 0.05):
        result = measure(no_meters, "sleep", 3)
    assert list(watts_of(result).values()) == [near(200, 0.3)] * 6 + [near(100 + n, 0.001) for n in versions]


def test_an_unknown_or_short_table_is_refused(no_meters):
    amd_card(no_meters, 0, 120, gpu_metrics=gpu_metrics(9, 5, 500))
    amd_card(no_meters, 1, None, gpu_metrics=gpu_metrics(9, 5, 500))
    amd_card(no_meters, 2, None, gpu_metrics=gpu_metrics(5, 5, 500)[:90])
    result = measure(no_meters, *NAP)
    assert (result["avg_w"], codes_of(result)) == (near(120), ["gpu_no_meter"] * 2)
    assert "unknown version (1.9)" in result["warnings"][0]


def test_a_recorded_vega_has_no_meter_until_it_has_hwmon(no_meters):
    recorded(no_meters, "amdgpu_device.tsv")
    result = measure(no_meters, "true")
    assert (result["source"], result["partial"]) == ("estimated", True)
    assert "GPU 0 AMD 1002:687f not measured" in result["stderr"]
    hwmon = {"power1_average": 30 * 10**6, "power1_cap": 220 * 10**6, "temp1_input": 41000}
    write(no_meters, "class/drm/card0/device/hwmon/hwmon2", name="amdgpu", **hwmon)
    result = measure(no_meters, *NAP)
    assert (result["avg_w"], result["meters"][0]["id"]) == (near(30), "amd:0000:09:00.0")
    health = {"clock_mhz": 852, "clock_pct": 52.27, "busy_pct": 4, "temp_max_c": 41, "power_limit_w": 220}
    assert health.items() <= result["gpu"].items()


APU_SIGNS = [
    {"model": "15bf"},
    {"gpu_metrics": gpu_metrics(1, 5, 500, table_format=2)},
    {"hwmon": {"power1_average": 25 * 10**6, "in1_label": "vddnb"}},
]


@pytest.mark.parametrize("sign", APU_SIGNS)
def test_an_apu_is_not_added_to_rapl(make_machine, sign):
    machine = make_machine(gpus=0, zones=server(1))
    amd_card(machine, 0, 25, **sign)
    result = measure(machine, *NAP)
    assert list(result["devices"]) == ["CPU package 0", "DRAM 0"]
    assert list(watts_of(result, "uncounted").values()) == [near(25)]


def test_an_apu_alone_is_labelled_and_gets_no_estimate(no_meters):
    amd_card(no_meters, 0, 25, "15bf")
    result = measure(no_meters, "--estimate", *NAP)
    assert (result["avg_w"], result["source"]) == (near(25), "measured")
    assert (result["meters"][0]["covers"], result["warning_codes"][0]) == ("gpu_and_cpu", "gpu_includes_cpu")


def test_an_mi300a_stands_for_its_cpu(make_machine):
    machine = make_machine(gpus=0, zones=server(1)[:1])
    amd_card(machine, 0, 400, "74a0")
    assert watts_of(measure(machine, *NAP)) == {"GPU 0 AMD Instinct MI300A": near(400)}


@pytest.fixture
def four_cards(no_meters):
    for number in range(4):
        amd_card(no_meters, 3 - number, 100, bus=number + 1, unique_id=f"{number + 1}f00000000000000")
    return no_meters


@pytest.mark.parametrize(
    ("env", "measured", "codes"),
    [
        ({}, [0, 1, 2, 3], []),
        ({"ROCR_VISIBLE_DEVICES": "2,0"}, [2, 0], []),
        ({"ROCR_VISIBLE_DEVICES": "GPU-2f00000000000000"}, [1], []),
        ({"HIP_VISIBLE_DEVICES": "3", "CUDA_VISIBLE_DEVICES": "1"}, [3], []),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [1], []),
        ({"GPU_DEVICE_ORDINAL": "2"}, [2], []),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "HIP_VISIBLE_DEVICES": "1"}, [3], []),
        (
            dict.fromkeys(["ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"], "2,3"),
            [2, 3],
            [],
        ),
        ({"ROCR_VISIBLE_DEVICES": "1,9,2"}, [1], ["gpu_list_invalid"]),
        ({"ROCR_VISIBLE_DEVICES": ""}, [], ["estimated"]),
        ({"HIP_VISIBLE_DEVICES": "-1"}, [], ["estimated"]),
    ],
)
def test_the_variables_choose_cards(four_cards, env, measured, codes):
    result = measure(four_cards, "sleep", 0.05, env=env)
    assert indices(result) == measured
    assert codes_of(result) == codes


def test_gpus_overrides_the_variables(four_cards):
    result = measure(four_cards, "--gpus", "3,GPU-1f", *NAP, env={"ROCR_VISIBLE_DEVICES": "0"})
    assert (indices(result), codes_of(result), result["partial"]) == ([3, 0], ["gpu_not_visible"], False)
    assert_refused(joulemark(four_cards, "run", "--gpus", "4", "true"), 125, "no GPU 4")


def test_indices_follow_the_compute_driver_and_skip_what_the_cgroup_hides(four_cards):
    nodes = "class/kfd/kfd/topology/nodes"
    write(four_cards, f"{nodes}/0", properties="cpu_cores_count 8\nsimd_count 0\nlocation_id 0")
    for node, bus in enumerate([1, 4, 3, 2], 1):
        write(four_cards, f"{nodes}/{node}", properties=f"simd_count 440\nlocation_id {bus << 8}\ndomain 0")
    (four_cards.sysfs / nodes / "1/properties").chmod(0)
    assert indices(measure(four_cards, "true", env={"ROCR_VISIBLE_DEVICES": "0"}, **UNPRIVILEGED)) == [3]
    assert indices(measure(four_cards, "true", **UNPRIVILEGED)) == [3, 2, 1]


def intel_card(machine, number, driver, counters, **options):
    """Returns what moves its counters, whose rates are in watts."""
    device = drm_card(machine, number, 0x40 + number, "8086:56a0", driver, hwmon={}, **options)

    def publish(seconds):
        counts = {name: int(watts * seconds * 1e6) for name, watts in counters.items()}
        write(machine, f"{device}/hwmon/hwmon{number + 10}", **counts)

    publish(1000)
    return publish


@pytest.mark.parametrize("linked", [True, False])
def test_intel_cards_count_without_their_parts(no_meters, linked):
    cards = [
        intel_card(no_meters, 1, "i915", {"energy1_input": 100}, linked=linked),
        intel_card(no_meters, 2, "xe", {"energy1_input": 200, "energy2_input": 70}, linked=linked),
        intel_card(no_meters, 3, "xe", {"energy2_input": 50}, linked=linked),
    ]
    drm_card(no_meters, 0, 0, "8086:46a6", "i915", linked=linked)
    write(no_meters, "class/drm/card1/device/hwmon/hwmon1", name="i915_gt0", energy1_input=5)
    with ticking(lambda seconds: [publish(seconds) for publish in cards], 0.05):
        result = measure(no_meters, "sleep", 3)
        assert indices(measure(no_meters, *NAP, env={"ZE_AFFINITY_MASK": "1.0"})) == [1]
    assert watts_of(result) == {
        f"GPU {n} Intel 8086:56a0": near(w, 0.3) for n, w in enumerate([100, 200, 50])
    }


def test_an_intel_counter_that_stands_still_is_not_zero_joules(no_meters):
    intel_card(no_meters, 0, "i915", {"energy1_input": 100})
    result = measure(no_meters, "true")
    assert (result["energy_j"], result["partial"]) == (None, True)


def test_makers_share_one_numbering(h100):
    amd_card(h100, 0, 100)
    done = joulemark(h100, "run", *NAP)
    assert summary_of(done.stderr)["gpus"] == "1x NVIDIA H100 80GB HBM3 + 1x AMD 1002:744c"
    assert list(measure(h100, "--gpus", "1", *NAP)["devices"]) == ["GPU 1 AMD 1002:744c"]
    assert list(measure(h100, *NAP, env={"CUDA_VISIBLE_DEVICES": "0"})["devices"]) == [H100]
    assert_refused(joulemark(h100, "run", "--gpus", "2", "true"), 125, "no GPU 2")


def test_limits_are_refused_for_a_card_that_is_not_nvidias(h100):
    amd_card(h100, 0, 100)
    done = joulemark(h100, "compare", "--limits", "80", "true", "true")
    assert done.returncode != 0
    assert "GPU 1 AMD 1002:744c is not NVIDIA's" in done.stderr


def test_the_log_names_the_variable_that_chose_the_cards(four_cards):
    done = joulemark(four_cards, "run", "true", env={"ROCR_VISIBLE_DEVICES": "1"})
    assert "ROCR_VISIBLE_DEVICES selects GPU 1 (GPU-2f00000000000000)" in done.stderr
