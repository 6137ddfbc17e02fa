"""The whole path to a Mac's meter, with stand-ins for powermetrics and sudo on PATH."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import (
    IS_SANITIZED,
    JOULEMARK,
    ROOT,
    assert_refused,
    assert_true_to,
    on_terminal,
    python,
    started,
    state_of,
    summary_of,
    wait_until,
)
from simulator import BUILD_DIR, UNPRIVILEGED

RECORDINGS = ROOT.parent / "shared/data/hardware/powermetrics"
CPU, GPU, ANE = "CPU package 0", "GPU 0 Apple Silicon", "Neural Engine 0"
IDLE_W = 0.6
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if UNPRIVILEGED else []

LOAD = """
import os, sys, time
part, watts, seconds = sys.argv[1], sys.argv[2], float(sys.argv[3])
with open(os.environ["MAC_STATE"] + "/loads", "a") as loads:
    now = time.monotonic()
    print(part, watts, now, now + seconds, file=loads, flush=True)
time.sleep(seconds)
"""


class Mac(SimpleNamespace):
    def words(self, *words):
        return [*AS_USER, self.state / "joulemark", *map(str, words)]

    def run(self, *words):
        options = {"capture_output": True, "text": True, "timeout": 60, "start_new_session": True}
        return subprocess.run(self.words(*words), env=self.env, cwd=self.state, **options)

    def json(self, subcommand, *words):
        done = self.run(subcommand, "--json", *words)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def lines(self, name):
        return (self.state / name).read_text().splitlines() if (self.state / name).exists() else []

    def is_quiet(self):
        return all(state_of(pid) in ("", "Z") for pid in self.lines("pids"))


@pytest.fixture
def locked_mac(no_meters):
    """An ordinary user's, who has not given the password yet."""
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        shutil.copytree(ROOT / "tests/sim/mac", state, dirs_exist_ok=True)
        shutil.copy(JOULEMARK, state)
        state.chmod(0o777)
        own = {"PATH": f"{state}:/usr/bin:/bin", "MAC_STATE": folder, "JOULEMARK_HOME": f"{state}/home"}
        mac = Mac(state=state, env={**no_meters.env, **own})
        yield mac
        wait_until(mac.is_quiet)


@pytest.fixture
def mac(locked_mac):
    (locked_mac.state / "ticket").touch()
    return locked_mac


@pytest.mark.parametrize(
    ("name", "watts", "within"),
    [
        ("m1_macos13.plist", {CPU: 0.0440773, GPU: 0.0153528, ANE: 0}, 0.15),
        ("m2ultra_macos14.plist", {CPU: 0.835188, GPU: 70.9246, ANE: 0}, 0.15),
        # Its power varies from sample to sample, and a run is no whole number of rounds.
        ("m1_macos12.txt", {CPU: 0.3121, GPU: 0.0381, ANE: 0, "DRAM 0": 0.1015}, 0.3),
    ],
)
def test_a_real_recording_gives_its_power(mac, name, watts, within):
    """A busy machine delays the stand-in. tests/unit/test_powermetrics.c holds the exact figures."""
    if not RECORDINGS.is_dir():
        pytest.skip(f"{RECORDINGS} is absent")
    shutil.copy(RECORDINGS / name, mac.state / "recording")
    result = mac.json("run", "sleep", 2.14)
    powers = {device: joules / result["duration_s"] for device, joules in result["devices"].items()}
    assert powers == pytest.approx(watts, rel=within, abs=1e-4)
    assert (result["source"], result["partial"]) == ("measured", False)


@pytest.mark.parametrize(("part", "device"), [("cpu", CPU), ("gpu", GPU), ("ane", ANE)])
def test_a_load_is_found_on_its_part_and_replays_alike(mac, part, device):
    result = mac.json("run", "--record", "readings.jsonl", *python(LOAD, part, 20, 1.5))
    assert_true_to(result, 30 + IDLE_W * result["duration_s"], 0.02)
    assert max(result["devices"], key=result["devices"].get) == device
    assert result["gpu_energy_j"] == result["devices"][GPU]
    assert result["cpu_energy_j"] == pytest.approx(result["devices"][CPU] + result["devices"][ANE])
    assert {meter["method"] for meter in result["meters"]} == {"powermetrics"}
    assert (result["final"], result["partial"]) == (True, False)
    assert mac.json("replay", "readings.jsonl")["devices"] == pytest.approx(result["devices"], rel=1e-3)


def test_devices_can_be_chosen(mac):
    assert list(mac.json("run", "--devices", "gpu", "true")["devices"]) == [GPU]
    assert list(mac.json("run", "--devices", "cpu", "true")["devices"]) == [CPU, ANE]
    assert_refused(mac.run("run", "--gpus", "1", "true"), 125, "'1'")


def test_doctor_names_each_part(mac):
    meters = mac.json("doctor")["meters"]
    assert [(meter["name"], meter["backend"]) for meter in meters] == [
        (n, "powermetrics") for n in (CPU, GPU, ANE)
    ]
    assert meters[0]["power_w"] > meters[1]["power_w"] > meters[2]["power_w"] == 0


def test_a_whole_comparison_asks_once_and_runs_nothing_as_root(locked_mac):
    """The first run ends sudo's memory of the password, as five minutes would."""
    command = "rm -f $MAC_STATE/ticket; echo $(id -u) $MAC_IS_ROOT >>$MAC_STATE/users"
    words = locked_mac.words("compare", "--shell", "--runs", 2, "--names", "a,b", "--json", command, command)
    with on_terminal(locked_mac, words) as process:
        process.terminal.expect("powermetrics needs root; password")
        process.terminal.type("sesame\n")
        text = process.terminal.drain()
        assert process.wait() == 0, text
    blocks = json.loads(re.search(r'\{"schema".*', text)[0])["blocks"]
    assert [run["source"] for entry in blocks[0]["commands"] for run in entry["runs"]] == ["measured"] * 4
    assert len(locked_mac.lines("questions")) == len(locked_mac.lines("pids")) == 1
    assert locked_mac.lines("users") == [str(UNPRIVILEGED.get("user", os.getuid()))] * 6


@pytest.mark.parametrize("reason", ["ticket", "nopasswd"])
def test_nothing_is_asked_where_sudo_needs_no_password(locked_mac, reason):
    (locked_mac.state / reason).touch()
    assert locked_mac.json("run", "true")["source"] == "measured"
    assert locked_mac.lines("questions") == []


def test_without_the_password_the_figure_is_a_labelled_estimate(locked_mac):
    done = locked_mac.run("run", "true")
    assert (done.returncode, summary_of(done.stderr)["source"]) == (0, "estimated")
    assert "a password is required" in done.stderr
    assert "sudo -v" in done.stderr
    assert locked_mac.run("run", "--no-estimate", "true").returncode == 125


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_command_runs_as_the_caller(locked_mac):
    env = {**locked_mac.env, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    done = subprocess.run([JOULEMARK, "run", "id", "-u"], env=env, capture_output=True, text=True, timeout=60)
    assert (done.stdout, summary_of(done.stderr)["source"]) == ("65534\n", "measured")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_powermetrics_ends_with_us_though_the_command_lives_on(mac, number):
    with started(mac, mac.words("run", "sh", "-c", "sleep 600 & echo going; wait")) as process:
        process.out.expect("going")
        assert not mac.is_quiet()
        process.send_signal(number)
        wait_until(mac.is_quiet)
        os.killpg(process.pid, signal.SIGKILL)


def test_ctrl_c_does_not_cut_the_measurement_short(mac):
    with on_terminal(mac, mac.words("run", "--json", "sh", "-c", "echo going; exec sleep 600")) as process:
        process.terminal.expect("going")
        process.terminal.type("\x03")
        result = json.loads(re.search(r"\{.*\}", process.terminal.drain())[0])
    assert (result["final"], result["partial"], result["exit_code"]) == (True, False, 130)


@pytest.mark.parametrize("fault", ["die", "invalid"])
def test_a_stretch_without_samples_is_not_passed_off_as_measured(mac, fault):
    result = mac.json("run", "sh", "-c", f"sleep 1; echo {fault} >fault; sleep 2")
    assert result["partial"]
    assert result["warnings"]
    assert 0 < result["energy_j"] < 1.3 * IDLE_W * result["duration_s"]


def test_a_program_that_gives_no_power_is_named(mac):
    (mac.state / "powermetrics").write_text("#!/bin/sh\necho unrecognized sampler: cpu_power >&2\n")
    assert_refused(mac.run("run", "--no-estimate", "true"), 125, "powermetrics", "unrecognized sampler")


def test_a_machine_with_meters_of_its_own_never_starts_it(mac, h100):
    env = {**h100.env, "PATH": mac.env["PATH"], "MAC_STATE": mac.env["MAC_STATE"]}
    subprocess.run([JOULEMARK, "run", "true"], env=env, capture_output=True, timeout=60, check=True)
    assert mac.lines("pids") == []


SESSION = """
import os, sys, time, joulemark
try:
    session = joulemark.Session()
except joulemark.NoMeters as error:
    sys.exit(str(error))
if os.fork() == 0:
    time.sleep(600)
print("open", flush=True)
sys.stdin.read()
"""


def library_user(mac):
    if IS_SANITIZED:
        pytest.skip("Python cannot load a sanitized library")
    shutil.copytree(BUILD_DIR / "python/joulemark", mac.state / "package/joulemark")
    mac.env["PYTHONPATH"] = str(mac.state / "package")
    return [*AS_USER, sys.executable, "-c", SESSION]


def test_the_library_never_asks(locked_mac):
    with on_terminal(locked_mac, library_user(locked_mac)) as process:
        assert "a password is required" in process.terminal.drain()
    assert locked_mac.lines("questions") == []


def test_a_forked_worker_does_not_keep_powermetrics_alive(mac):
    with started(mac, library_user(mac)) as process:
        process.out.expect("open")
        process.kill()
        wait_until(mac.is_quiet)
