"""Holds our NVML declarations against NVIDIA's own header, by compiling assertions on both."""

import os
import re
import subprocess
from pathlib import Path

import pytest

OURS = Path(__file__).parents[1] / "src/meters/nvml_api.h"
INCLUDE_DIR = os.environ.get("NVML_INCLUDE_DIR")

pytestmark = pytest.mark.skipif(not INCLUDE_DIR, reason="set NVML_INCLUDE_DIR to the folder of nvml.h")

# Our struct, NVIDIA's, and their members.
STRUCTS = [
    (
        "struct jm_nvml_field",
        "nvmlFieldValue_t",
        {
            "id": "fieldId",
            "scope": "scopeId",
            "unix_us": "timestamp",
            "latency_us": "latencyUsec",
            "value_type": "valueType",
            "code": "nvmlReturn",
            "value.milliwatts": "value.uiVal",
        },
    ),
    (
        "struct jm_nvml_sample",
        "nvmlSample_t",
        {"unix_us": "timeStamp", "value.milliwatts": "sampleValue.uiVal"},
    ),
    ("struct jm_nvml_pci", "nvmlPciInfo_t", {"domain": "domain", "bus": "bus", "device": "device"}),
    # Before the struct whose name begins this one's, since names are replaced in order.
    (
        "struct jm_nvml_process_sample",
        "nvmlProcessUtilizationSample_t",
        {"pid": "pid", "unix_us": "timeStamp", "sm_pct": "smUtil"},
    ),
    ("struct jm_nvml_process", "nvmlProcessInfo_t", {"pid": "pid", "memory_bytes": "usedGpuMemory"}),
    (
        "struct jm_nvml_account",
        "nvmlAccountingStats_t",
        {"gpu_pct": "gpuUtilization", "started_unix_us": "startTime", "is_running": "isRunning"},
    ),
    ("struct jm_nvml_utilization", "nvmlUtilization_t", {"gpu_pct": "gpu", "memory_pct": "memory"}),
    (
        "struct jm_nvml_temperature",
        "nvmlTemperature_t",
        {"version": "version", "sensor": "sensorType", "celsius": "temperature"},
    ),
]


def same_type(ours: str, theirs: str) -> str:
    return f"__builtin_types_compatible_p(__typeof__({ours}), __typeof__({theirs}))"


def their_constant(name: str) -> str:
    if name == "TEMPERATURE_VERSION":
        return "nvmlTemperature_v1"
    if name.startswith("REASON_"):
        return "nvmlClocksThrottle" + name.title().replace("_", "")
    return "NVML_" + name


def claims(header: str) -> list[str]:
    constants = re.findall(r"JM_NVML_(\w+) (?:= )?\d", header)
    listed = [f"JM_NVML_{name} == {their_constant(name)}" for name in constants]
    for ours, theirs, members in STRUCTS:
        listed.append(f"sizeof({ours}) == sizeof({theirs})")
        for our, their in members.items():
            listed.append(f"offsetof({ours}, {our}) == offsetof({theirs}, {their})")
            listed.append(same_type(f"(({ours} *)0)->{our}", f"(({theirs} *)0)->{their}"))
    for symbol, parameters in re.findall(r"F\(\w+, (nvml\w+), ([^)]*)\)", header.replace("\\\n", "")):
        translated = parameters
        for ours, theirs, _ in STRUCTS:
            translated = translated.replace(ours, theirs)
        listed.append(same_type(f"jm_nvml_code (*)({translated})", "&" + symbol))
    listed.append(same_type("((struct jm_nvml_api *)0)->error_string", "&nvmlErrorString"))
    lister = "jm_nvml_code (*)(jm_nvml_device, unsigned *, nvmlProcessInfo_t *)"
    for kind in ("Compute", "Graphics", "MPSCompute"):
        listed.append(same_type(lister, f"&nvmlDeviceGet{kind}RunningProcesses_v3"))
    listed += ["sizeof(nvmlProcessInfo_v1_t) == 16", "sizeof(nvmlProcessInfo_v2_t) == 24"]
    return listed


def compile_claims(header: str) -> subprocess.CompletedProcess[str]:
    assertions = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims(header))
    return subprocess.run(
        [os.environ.get("CC", "cc"), "-fsyntax-only", "-w", f"-I{INCLUDE_DIR}", "-xc", "-"],
        input=f"#include <stddef.h>\n#include <nvml.h>\n{header}\n{assertions}",
        capture_output=True,
        text=True,
        check=False,
    )


def test_declarations_match_the_real_header() -> None:
    result = compile_claims(OURS.read_text())
    assert result.returncode == 0, result.stderr


def test_every_struct_is_checked() -> None:
    declared = set(re.findall(r"^(struct \w+) \{", OURS.read_text(), re.MULTILINE))
    assert declared == {ours for ours, _, _ in STRUCTS} | {"struct jm_nvml_api", "struct jm_nvml_lister"}


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("POWER_INSTANT = 186", "POWER_INSTANT = 185"),
        ("unsigned id, scope;", "unsigned scope, id;"),
        ("Consumption, jm_nvml_device, unsigned long long *", "Consumption, jm_nvml_device, unsigned *"),
    ],
)
def test_a_wrong_declaration_is_caught(right: str, wrong: str) -> None:
    assert "static" in compile_claims(OURS.read_text().replace(right, wrong)).stderr.lower()
