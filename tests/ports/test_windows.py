"""The Windows build under Wine, against stand-ins for nvml.dll and for the energy meters' driver."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest
from cross_builds import cross_build, exported_names, require

from harness import (
    H100,
    PATIENCE_S,
    assert_refused,
    assert_true_to,
    on_terminal,
    started,
    summary_of,
    wait_until,
)

IDLE_W = 60


class Windows(SimpleNamespace):
    def wine(self, *words, **variables):
        options = {"capture_output": True, "timeout": PATIENCE_S, "stdin": subprocess.DEVNULL, "text": True}
        return subprocess.run(
            ["wine", *map(str, words)], env={**self.env, **variables}, cwd=self.folder, **options
        )

    def run(self, *words, **variables):
        return self.wine("joulemark.exe", *words, **variables)

    def json(self, subcommand, *words, **variables):
        done = self.run(subcommand, "--json", *words, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A running Wine with the energy meters' driver loaded. Its services must not hold a test's pipes."""
    require("wine", "wineserver")
    build = cross_build("windows")
    folder = tmp_path_factory.mktemp("wine")
    env = {
        **{name: value for name, value in os.environ.items() if not name.startswith(("JOULEMARK_", "CUDA_"))},
        "WINEPREFIX": str(folder),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;cfgmgr32=n,b",
        "LC_ALL": "C.UTF-8",
    }

    def call(*words):
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(words, env=env, check=True, timeout=5 * PATIENCE_S, **silent)

    # Wine stops its drivers when the last program ends. The first program also sets the folder up.
    keeper = subprocess.Popen(
        ["wine", build / "stand-ins/work.exe", "wait"],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        assert select.select([keeper.stdout], [], [], 5 * PATIENCE_S)[0] and keeper.stdout.readline()
        shutil.copy(build / "stand-ins/emi_driver.sys", folder / "drive_c")
        call("wine", "sc", "create", "emi", "type=", "kernel", "binpath=", r"C:\emi_driver.sys")
        call("wine", "net", "start", "emi")
        yield env
    finally:
        call("wineserver", "--kill")
        call("wineserver", "--wait")
        keeper.stdout.close()
        keeper.wait()
        shutil.rmtree(folder)


@pytest.fixture
def bare(prefix, tmp_path):
    """A machine with no NVIDIA driver. STAND_IN_METERS gives it energy meters."""
    build = cross_build("windows")
    for name in ("joulemark.exe", "joulemark.dll", "work.exe", "library_user.exe", "cfgmgr32.dll"):
        shutil.copy(
            next(place for place in (build / name, build / "stand-ins" / name) if place.exists()), tmp_path
        )
    return Windows(env=prefix, folder=tmp_path)


@pytest.fixture
def gpu(bare):
    driver = f"{bare.env['WINEPREFIX']}/drive_c/windows/system32/nvml.dll"
    shutil.copy(cross_build("windows") / "stand-ins/nvml.dll", driver)
    yield bare
    os.remove(driver)


def test_the_files_need_only_windows_and_export_the_api():
    for name in ("joulemark.exe", "joulemark.dll"):
        dump = subprocess.check_output(
            ["x86_64-w64-mingw32-objdump", "-p", cross_build("windows") / name], text=True
        )
        needed = {library.lower() for library in re.findall(r"DLL Name: (\S+)", dump)}
        assert needed <= {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "cfgmgr32.dll"}
    assert (
        set(
            re.findall(
                r"\[ *\d+\] (\w+)$",
                dump.rpartition("Name Pointer] Table")[2].partition("The Function Table")[0],
                re.M,
            )
        )
        == exported_names()
    )


def test_doctor_examines_the_card(gpu):
    checkup = gpu.json("doctor")
    (meter,) = checkup["meters"]
    assert (meter["name"], meter["backend"], checkup["source"]) == (H100, "nvml", "measured")
    assert meter["power_w"] == pytest.approx(IDLE_W, rel=0.05)
    assert [entry["code"] for entry in checkup["unavailable"]] == ["no_emi"]


@pytest.mark.parametrize("name", ["NVIDIA H100 80GB HBM3", "NVIDIA GeForce RTX 4090"])
def test_run_finds_the_true_energy(gpu, name):
    result = gpu.json("run", "--record", "readings.jsonl", "work", "load", 300, 3, STAND_IN_NAME=name)
    assert_true_to(result, 900 + IDLE_W * result["duration_s"], 0.02)
    assert (list(result["devices"]), result["source"]) == ([f"GPU 0 {name}"], "measured")
    assert gpu.json("replay", "readings.jsonl")["energy_j"] == pytest.approx(result["energy_j"], rel=1e-3)


def test_compare_finds_the_hungrier_command(gpu):
    commands = (r".\work.exe load 100 0.5", "work load 500 0.5")
    report = gpu.json("compare", "--runs", 4, "--names", "a,b", "--csv", "runs.csv", *commands)
    for entry, load_j in zip(report["blocks"][0]["commands"], (50, 250), strict=True):
        above_idle = sorted(run["energy_j"] - IDLE_W * run["duration_s"] for run in entry["runs"])
        assert (above_idle[1] + above_idle[2]) / 2 == pytest.approx(load_j, rel=0.15)
    assert len((gpu.folder / "runs.csv").read_text().splitlines()) == 9


def test_the_library_measures_in_any_locale(gpu):
    done = gpu.wine("library_user.exe", "work load 300 2")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert_true_to(result, 600 + IDLE_W * result["duration_s"], 0.02)
    assert result["cost"] == pytest.approx(result["energy_j"] / 3.6e6 * 0.25)


def test_without_meters_the_library_prices_cpu_time(bare):
    result = json.loads(bare.wine("library_user.exe").stdout)
    per_second = float(re.match(r"[\d.]+", bare.json("doctor")["meters"][0]["note"])[0])
    assert result["source"] == "estimated"
    assert result["energy_j"] == pytest.approx(0.5 * per_second, rel=0.2)


@pytest.mark.parametrize(
    ("meters", "watts"),
    [
        pytest.param("104", {"CPU package 0": 45, "DRAM 0": 6}, id="parts-and-strangers"),
        pytest.param("02", {"CPU package 0": 45, "DRAM 0": 6}, id="mirrored-dies"),
        pytest.param("00", {"CPU package 0": 45, "DRAM 0": 6}, id="one-name-twice"),
        pytest.param("03", {"CPU package 0": 45, "DRAM 0": 6, "CPU package 1": 70}, id="two-sockets"),
    ],
)
def test_emi_counts_each_joule_once(bare, meters, watts):
    """On a busy machine Wine's driver answers late. Any channel counted twice would add 66% or more."""
    result = bare.json("run", "work", "load", 0, 2, STAND_IN_METERS=meters)
    assert {name: j / result["duration_s"] for name, j in result["devices"].items()} == pytest.approx(
        watts, rel=0.25
    )
    assert (result["source"], result["partial"]) == ("measured", False)


@pytest.mark.parametrize("meters", ["05", "09"])
def test_a_meter_that_cannot_be_used_makes_the_total_partial(bare, meters):
    result = bare.json("run", "work", "load", 0, 0.2, STAND_IN_METERS=meters)
    assert result["partial"]
    assert "emi_failed" in result["warning_codes"]


def test_without_meters_the_reasons_are_windows_own(bare):
    assert summary_of(bare.run("run", "work").stderr)["source"] == "estimated"
    assert_refused(bare.run("run", "--no-estimate", "work"), 125, "nvml.dll", "energy meter for the CPU")


def test_a_driver_in_the_current_folder_is_not_loaded(bare):
    (bare.folder / "downloads").mkdir()
    shutil.copy(cross_build("windows") / "stand-ins/nvml.dll", bare.folder / "downloads")
    elsewhere = Windows(env=bare.env, folder=bare.folder / "downloads")
    assert elsewhere.wine("../joulemark.exe", "run", "--no-estimate", "../work").returncode == 125
    on_path = "Z:" + str(elsewhere.folder).replace("/", "\\")
    assert bare.json("run", "work", WINEPATH=on_path)["source"] == "measured"


def test_words_reach_the_command_as_they_are(bare):
    words = ["", "a b", 'say "x"', "end\\", "a b\\", '\\"', "a&b", "%PATH%", "énergie 能量"]
    assert bare.run("run", "work", "echo", *words).stdout.split("\n") == [*words, ""]


def test_batch_files_and_the_shell(bare):
    (bare.folder / "my job.cmd").write_bytes(b"@work echo %1 %2\r\n")
    assert bare.run("run", "my job", "a b", "c").stdout == "a b\nc\n"
    done = bare.run(
        "compare", "--shell", "--runs", 1, "--warmup", 0, 'work echo "x y">a.txt', "echo z && work"
    )
    assert (done.returncode, (bare.folder / "a.txt").read_text()) == (0, "x y\n"), done.stderr


def test_the_exit_status_is_the_commands(bare):
    assert bare.run("run", "work", "fail", 7).returncode == 7
    assert_refused(bare.run("run", "nothing"), 127, "nothing")
    (bare.folder / "notes.txt").write_text("no program")
    assert_refused(bare.run("run", "notes.txt", STAND_IN_METERS="0"), 126, "notes.txt")
    done = bare.run("compare", "--quiet", "work", "work fail 7")
    assert done.returncode == 1
    assert "exit status 7" in done.stderr
    assert "it went wrong" in done.stderr


def test_files_are_checked_first_and_replaced_whole(bare):
    (bare.folder / "résumé.json").write_text("old")
    assert bare.run("run", "--out", r".\résumé.json", "--plot", "power.svg", "work").returncode == 0
    assert json.loads((bare.folder / "résumé.json").read_bytes())["name"] == "work"
    assert b"\r" not in (bare.folder / "résumé.json").read_bytes()
    assert_refused(bare.run("run", "--out", r"missing\a.json", "work"), 125, "folder does not exist")
    assert_refused(bare.run("run", "--out", "power.svg", "--plot", "POWER.svg", "work"), 125, "is also")
    assert bare.run("run", "--out", "résumé.json", "--plot", "power.svg", "work").returncode == 0


def test_settings_are_read_from_the_home_folder(bare):
    (bare.folder / "settings").write_text("price_per_kwh = 0.5\r\n", encoding="utf-16")
    home = "Z:" + str(bare.folder).replace("/", "\\")
    assert bare.json("run", "work", JOULEMARK_HOME=home, STAND_IN_METERS="0")["cost"] > 0


def test_ctrl_c_ends_the_command_and_still_gives_the_result(bare):
    """Wine's console redraws what is written to it, so the output goes to a file."""
    output = bare.folder / "output"
    line = f"cd '{bare.folder}' && exec wine joulemark.exe run --json work wait >output"
    with on_terminal(bare, ["sh", "-c", line]) as process:
        wait_until(lambda: output.exists() and "waiting" in output.read_text())
        process.terminal.type("\x03")
        wait_until(lambda: output.read_text().endswith("}\n"))
    assert json.loads(output.read_text().splitlines()[-1])["duration_s"] > 0


def test_a_compared_command_ends_with_us(bare):
    work = f"'{bare.folder / 'work.exe'}' wait"
    with started(
        bare, ["wine", bare.folder / "joulemark.exe", "compare", "--names", "a,b", work, work]
    ) as process:
        process.out.expect("waiting")
        process.send_signal(signal.SIGKILL)
        assert "waiting" not in process.out.drain().replace("waiting", "", 1)


def test_what_windows_lacks_is_refused_in_one_line_and_not_offered(bare):
    assert_refused(bare.run("wrap", "work"), 2, "'wrap'", "Windows")
    assert_refused(bare.run("compare", "--limits", "80", "work", "work"), 2, "--limits", "Windows")
    assert_refused(bare.run("doctor", "--probe"), 2, "--probe", "Windows")
    assert "wrap" not in bare.run("--help").stdout
    assert not re.search(r"--lock-clocks|GPU settings", bare.run("compare", "--help").stdout)
