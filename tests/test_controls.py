"""The guardian, claims on cards, refusals and sudo, through compare."""

import contextlib
import ctypes
import json
import os
import pwd
import shlex
import signal
from pathlib import Path

import pytest

from harness import H100, JOULEMARK, assert_refused, joulemark, python, started, state_of, wait_until
from simulator import library

ORIGINAL_W = 612.5
QUICK = ["compare", "--runs", 1, "--warmup", 0]
BOTH = ["--limits", 50, "--lock-clocks", 1200]
WAITER = "sh -c 'echo running >&2; exec sleep 60'"

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def settings(machine, gpu=0):
    """The card's limit in watts, and whether its clock is locked."""
    nvml, card, limit_mw, mhz = library(), ctypes.c_void_p(), ctypes.c_uint(), ctypes.c_uint()
    machine.uuid(gpu)
    machine.load(100, gpu)
    assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(gpu, ctypes.byref(card)) == 0
    assert nvml.nvmlDeviceGetPowerManagementLimit(card, ctypes.byref(limit_mw)) == 0
    assert nvml.nvmlDeviceGetClockInfo(card, 1, ctypes.byref(mhz)) == 0
    nvml.nvmlShutdown()
    return limit_mw.value / 1000, mhz.value == 1200


def guardians(machine):
    """Those that have this machine's file open or mapped."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            named = (folder / "comm").read_text() == "jm-guardian\n"
            if named and str(machine.folder) in (folder / "maps").read_text():
                found.append(int(folder.name))
    return found


@pytest.fixture
def cards(make_machine):
    return make_machine("rtx4090", gpus=2, max_limit_w=700, limit_w=ORIGINAL_W)


def assert_original(machine):
    assert [settings(machine, gpu) for gpu in (0, 1)] == [(ORIGINAL_W, False)] * 2


@contextlib.contextmanager
def comparing(machine, *flags, command=WAITER, **options):
    with started(machine, [JOULEMARK, *QUICK, *(flags or BOTH), command, "true"], **options) as process:
        process.err.expect("running")
        yield process


def test_a_kill_of_the_whole_group_is_undone_and_frees_the_pipes(cards):
    extra_out, extra_in = os.pipe()
    with comparing(cards, pass_fds=[extra_in]) as process, open(extra_out, "rb") as extra:
        os.close(extra_in)
        assert [settings(cards, gpu) for gpu in (0, 1)] == [(350, True)] * 2
        os.killpg(process.pid, signal.SIGKILL)
        assert "restore" not in process.err.drain()
        assert_original(cards)
        assert extra.read() == b""
    assert not list(cards.home.glob("*.claim"))


@as_root
def test_the_guardian_stands_apart_and_outlives_signals(cards):
    with comparing(cards) as process:
        (guardian,) = guardians(cards)
        assert os.getsid(guardian) != os.getsid(process.pid)
        assert f"PPid:\t{process.pid}\n" not in Path(f"/proc/{guardian}/status").read_text()
        assert b"joulemark" not in Path(f"/proc/{guardian}/cmdline").read_bytes()
        assert os.readlink(f"/proc/{guardian}/fd/1") == "/dev/null"
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            os.kill(guardian, number)
        os.killpg(process.pid, signal.SIGKILL)
        wait_until(lambda: state_of(guardian) in ("", "Z"))
    assert_original(cards)


def test_a_kill_in_the_middle_of_a_change_is_undone(cards):
    cards.set(1, hang="set_limit")
    with started(cards, [JOULEMARK, *QUICK, *BOTH, "true", "true"]) as process:
        wait_until(lambda: settings(cards)[0] == 350)
        assert settings(cards, 1) == (ORIGINAL_W, True), "every lock comes before any limit"
        process.kill()
        process.wait()
        cards.set(1, hang="none")
        process.err.drain()
    assert_original(cards)


@pytest.mark.parametrize(
    ("fault", "flags", "named"),
    [
        ({"set_limit": "no_permission"}, BOTH, ["--limits", "no permission", "root"]),
        ({"set_clocks": "off"}, BOTH, ["--lock-clocks", "not supported"]),
        ({"min_limit_w": 300}, ["--limits", "100,40"], ["280 W", "43 to 100"]),
        ({"max_clock_mhz": 1100, "base_clock_mhz": 900}, BOTH, ["at most 1100"]),
    ],
)
def test_a_refusal_by_the_last_card_leaves_all_as_they_were(cards, tmp_path, fault, flags, named):
    cards.set(1, **fault)
    done = joulemark(cards, *QUICK, *flags, "touch ran", "true", cwd=tmp_path)
    assert_refused(done, 1, "GPU 1", *named)
    assert not (tmp_path / "ran").exists()
    assert_original(cards)


def test_a_second_comparison_is_kept_off_the_card_but_not_off_others(cards):
    with comparing(cards, "--gpus", 0, *BOTH) as first:
        assert_refused(joulemark(cards, *QUICK, "--limits", 80, "true", "true"), 1, "another comparison")
        assert joulemark(cards, *QUICK, "--gpus", 1, "--limits", 80, "true", "true").returncode == 0
        assert settings(cards) == (350, True)
        first.terminate()
        first.wait()
        assert_original(cards)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_failed_restore_is_reported_once_with_its_cure_and_remembered(cards, number):
    cure = f"sudo nvidia-smi -i {cards.uuid(0)} -pl {ORIGINAL_W}"
    with comparing(cards) as process:
        cards.set(0, set_limit="unknown")
        os.killpg(process.pid, number)
        (line,) = [line for line in process.err.drain().splitlines() if "NOT restored" in line]
    assert line.endswith(cure)
    assert [settings(cards, gpu) for gpu in (0, 1)] == [(350, False), (ORIGINAL_W, False)]
    cards.set(0, set_limit="on")
    assert cure in joulemark(cards, *QUICK, "--limits", 80, "true", "true").stderr


def test_a_passing_error_does_not_stop_the_restore(cards):
    with comparing(cards) as process:
        cards.set(0, error="unknown", error_calls="set_limit,set_clocks", error_count=3)
        process.terminate()
        assert "NOT restored" not in process.err.drain()
    assert_original(cards)


@as_root
def test_without_its_guardian_the_command_stops_and_restores(h100, tmp_path):
    command = f"sh -c 'echo running >&2; until test -e {tmp_path}/go; do sleep 0.02; done'"
    with comparing(h100, "--limits", "50,60", command=command) as process:
        (guardian,) = guardians(h100)
        os.kill(guardian, signal.SIGKILL)
        wait_until(lambda: state_of(guardian) in ("", "Z"))
        (tmp_path / "go").touch()
        assert "has itself been killed" in process.err.drain()
        assert process.wait() == 1
    assert settings(h100) == (700, False)


def test_a_driver_without_the_calls_is_refused(make_machine):
    done = joulemark(make_machine("h100", basic=True), *QUICK, "--lock-clocks", "base", "true", "true")
    assert done.returncode == 1
    assert f"{H100} reports no base clock" in done.stderr


@as_root
@pytest.mark.parametrize("stays_root", [False, True])
def test_under_sudo_commands_and_new_files_are_the_callers(no_meters, tmp_path, stays_root):
    user = pwd.getpwnam("nobody")
    sudo = {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid), "HOME": "/root", "USER": "root"}
    code = (
        "import json, os; e = os.environ;"
        "print('ids', json.dumps([os.getresuid(), os.getresgid(), os.getgroups(), e['HOME'], e['USER']]))"
    )
    (tmp_path / "old.md").write_text("root's own\n")
    flags = ["--out", tmp_path / "new.json", "--markdown", tmp_path / "old.md", *["--as-root"] * stays_root]
    command = shlex.join(python(code))
    done = joulemark(no_meters, *QUICK, *flags, command, "true", env=sudo, extra_groups=[0, 4], cwd="/")
    assert done.returncode == 0, done.stderr
    (line,) = [line for line in (done.stdout + done.stderr).splitlines() if line.startswith("ids ")]
    theirs = [[user.pw_uid] * 3, [user.pw_gid] * 3, [user.pw_gid], user.pw_dir, "nobody"]
    assert json.loads(line[4:]) == ([[0] * 3, [0] * 3, [0, 4], "/root", "root"] if stays_root else theirs)
    assert [(tmp_path / name).stat().st_uid for name in ("new.json", "old.md")] == [user.pw_uid, 0]


@as_root
@pytest.mark.parametrize("owner", [0, 65534])
def test_under_sudo_new_folders_in_a_home_are_its_owners(make_machine, tmp_path, owner):
    os.chown(tmp_path, owner, owner)
    sudo = {"SUDO_UID": "65534", "JOULEMARK_HOME": str(tmp_path / "new")}
    assert joulemark(make_machine("rtx4090"), *QUICK, "true", "true", env=sudo, cwd="/").returncode == 0
    assert [(tmp_path / name).stat().st_uid for name in ("new", "new/cards")] == [owner] * 2


@as_root
def test_a_nonsensical_caller_is_refused(no_meters):
    done = joulemark(no_meters, *QUICK, "true", "true", env={"SUDO_UID": "4294967295"})
    assert_refused(done, 1, "SUDO_UID")
