"""`doctor --probe` through stand-ins for both driver libraries."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import joulemark, json_of, measure
from simulator import SIM_DIR, simload

SOURCE = Path(__file__).resolve().parent.parent / "src"
WITH_CUDA = {"LD_LIBRARY_PATH": f"{SIM_DIR / 'cuda'}:{SIM_DIR}"}


def probe(machine, *words, **env):
    return joulemark(machine, "doctor", "--probe", *words, env={**WITH_CUDA, **env}, timeout=200)


def test_findings_are_shown_remembered_and_recorded(make_machine, tmp_path):
    machine = make_machine("h100", gpus=2, gpu1={"counter_window_ms": 40, "counter_lag_ms": 60})
    # A busy host can spoil a probe, which then claims nothing.
    for _ in range(4):
        done = probe(machine, "--gpus", "1")
        if done.returncode == 0 and "counter every 100.0 ms, over" in " ".join(done.stdout.split()):
            break
    assert re.search(
        r"counter +every 100.0 ms, over .*misses\s+\d\d%\s+of\s+the\s+time", done.stdout, re.S
    ), done
    assert "probing GPU 1" in done.stderr

    untouched, card = json_of(machine, "doctor")["meters"]
    assert untouched["probe"] is None
    assert card["probe"]["counter"]["window_s"] == pytest.approx(0.04, abs=0.01)
    assert card["probe"]["counter"]["lag_s"] == pytest.approx(0.06, abs=0.01)
    assert card["probe"]["power"]["window_s"] == pytest.approx(1, rel=0.1)
    assert card["probe"]["ring"] is None

    recording = tmp_path / "run.jsonl"
    result = measure(machine, "--gpus", "1", "--record", recording, "--", *simload("--gpu", 1, "500:0.5"))
    assert '"probed_counter"' in recording.read_text().splitlines()[0]
    replayed = json_of(machine, "replay", recording)
    for field in ("energy_j", "energy_err_j"):
        assert replayed[field] == pytest.approx(result[field], rel=1e-6)


@pytest.mark.parametrize("call", ["cuInit", "cuDevicePrimaryCtxRetain", "cuModuleLoadData", "cuLaunchKernel"])
def test_a_failed_cuda_call_is_named_and_the_report_still_comes(h100, call):
    done = probe(h100, JM_SIM_CUDA_FAIL=call)
    assert done.returncode == 1
    assert "cannot probe GPU 0" in done.stderr and "CUDA_ERROR_UNKNOWN" in done.stderr
    assert "Energy is measured" in done.stdout and "probed" not in done.stdout


def test_a_card_that_cuda_hides_is_left_alone(h100):
    done = probe(h100, "--gpus", "0", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1 and "put it in CUDA_VISIBLE_DEVICES" in done.stderr


def test_a_busy_card_is_refused(h100):
    h100.load(400)
    time.sleep(0.3)  # The card reports its load over the last 200 ms.
    done = probe(h100)
    assert done.returncode == 1 and "100% busy" in done.stderr


def test_without_a_card_there_is_nothing_to_probe(no_meters):
    done = probe(no_meters)
    assert done.returncode == 1 and "needs an NVIDIA GPU" in done.stderr


@pytest.mark.parametrize(
    "content", ["", "{", '{"schema": 2}', '{"schema": 1, "counter": {"period_s": 1e300}}']
)
def test_damaged_findings_are_ignored(h100, content):
    verdict = next((h100.home / "cards").glob(f"{h100.uuid()}.*.verdict"))
    verdict.with_suffix(".probe").write_text(content)
    result = measure(h100, "--", *simload("500:0.3"))
    assert result["energy_j"] == pytest.approx(h100.true_energy(result), rel=0.1)


@pytest.fixture
def toolkit():
    ptxas = shutil.which("ptxas")
    if ptxas is None:
        pytest.skip("the CUDA toolkit's ptxas is not on PATH")
    return Path(ptxas).resolve().parent.parent


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvidias_assembler_accepts_the_kernel_and_keeps_its_work(h100, toolkit, tmp_path, architecture):
    ptx, cubin = tmp_path / "spin.ptx", tmp_path / "spin.cubin"
    probe(h100, JM_SIM_CUDA_PTX=str(ptx), JM_SIM_CUDA_FAIL="cuLaunchKernel")
    subprocess.run([toolkit / "bin/ptxas", "-Werror", "-arch", architecture, ptx, "-o", cubin], check=True)
    if (toolkit / "bin/nvdisasm").exists():
        assert b"FFMA" in subprocess.check_output([toolkit / "bin/nvdisasm", cubin])


def test_our_declarations_match_cuda_h(toolkit, tmp_path):
    if not (toolkit / "include/cuda.h").exists():
        pytest.skip("the CUDA toolkit has no cuda.h")
    check = tmp_path / "check.c"
    check.write_text("""
        #include <cuda.h>
        #include "probe/cuda_api.h"
        #define SAME(member, symbol, ...) unsigned (*member)(__VA_ARGS__) = symbol;
        PROBE_CUDA_FUNCTIONS(SAME)
        _Static_assert((int)PROBE_CUDA_MULTIPROCESSOR_COUNT == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, "");
        _Static_assert(PROBE_CUDA_UUID_BYTES == sizeof(CUuuid), "");
    """)
    subprocess.run(
        ["cc", "-Werror", "-fsyntax-only", "-I", SOURCE, "-I", toolkit / "include", check], check=True
    )
