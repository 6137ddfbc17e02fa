"""Sessions in different processes that read one card say so, and so does a run beside other work."""

import contextlib
import json
import os
import re
import sys

import pytest

from harness import JOULEMARK, json_of, loads_the_library, measure, started, wait_until
from simulator import BUILD_DIR

NO_SUCH_PID = 2**22 + 1
HOLD = ["sh", "-c", "echo ready; read line; true"]
SESSIONS = f"""
import sys
sys.path.insert(0, {str(BUILD_DIR / "python")!r})
import joulemark
with joulemark.Session() as session, session.phase("all") as phase:
    joulemark.Session().close()
    print("ready", flush=True)
    sys.stdin.readline()
print("codes", phase.warning_codes, flush=True)
"""


@contextlib.contextmanager
def ready(machine, *command):
    with started(machine, command) as process:
        process.out.expect("ready")
        yield process


def finish(process):
    process.stdin.write(b"\n")
    return process.out.drain()


def is_shared(machine, *flags):
    return "device_shared" in measure(machine, *flags, "true")["warning_codes"]


def test_both_of_two_runs_are_warned_once(make_machine):
    machine = make_machine(gpus=2)
    run = [JOULEMARK, "run", "--json", "--", *HOLD]
    with ready(machine, *run) as first, ready(machine, *run) as second:
        for output in (finish(first), finish(second)):
            assert output.count("device_shared") == 1
            assert "must not be added" in output


def test_another_card_doctor_and_a_killed_run_share_nothing(make_machine):
    machine = make_machine(gpus=2)
    with ready(machine, JOULEMARK, "run", "--gpus", 0, "--", *HOLD) as run:
        assert is_shared(machine)
        assert not is_shared(machine, "--gpus", 1)
        assert "device_shared" not in json_of(machine, "doctor")["warning_codes"]
        run.kill()
        run.wait()
        assert not is_shared(machine)
        finish(run)


def test_top_shares_nothing(make_machine):
    machine = make_machine()
    with started(machine, [JOULEMARK, "top"]) as top:
        top.out.expect("GPU")
        assert not is_shared(machine)


@loads_the_library
def test_a_run_around_a_program_with_sessions_is_quiet(make_machine):
    with ready(make_machine(), JOULEMARK, "run", "--json", "--", sys.executable, "-c", SESSIONS) as run:
        output = finish(run)
    assert "codes" in output
    assert "device_shared" not in output


@loads_the_library
def test_a_process_is_seen_until_its_last_session_closes(make_machine):
    machine = make_machine()
    with ready(machine, sys.executable, "-c", SESSIONS):
        assert is_shared(machine)


def test_a_process_that_is_on_the_card_already_is_named(make_machine):
    machine = make_machine(gpus=2)
    machine.process(os.getpid(), 50, gpu=1)
    result = measure(machine, "sleep", 1)
    assert result["attribution"] == "whole_gpu"
    assert re.match(
        rf"GPU 1 .*pid {os.getpid()}, ", result["warnings"][result["warning_codes"].index("gpu_shared")]
    )
    assert result["stderr"].count("shared with another process") == 1
    assert "gpu_shared" not in measure(machine, "--gpus", 0, "true")["warning_codes"]


@pytest.fixture
def two_cards(make_machine):
    return make_machine(gpus=2)


def codes_with(machine, pid=None, script="", **process):
    """Of a run during which a process, by default the command's grandchild, comes to the card and leaves."""
    command = ["sh", "-c", f"{script} sh -c 'echo ready $$; read line'; true"]
    with started(machine, [JOULEMARK, "run", "--json", "--", *command]) as run:
        own = int(run.out.expect(r"ready (\d+)\n")[1])
        pid = pid or own
        machine.process(pid, **{"sm_pct": 50, **process})
        # The watch on a card ends when it is found shared, so the second card counts the looks.
        enough = machine.calls("processes", 1) + 3 * 5
        wait_until(lambda: machine.calls("processes", 1) >= enough)
        machine.process(pid, kind="exited")
        return json.loads(finish(run).splitlines()[-1])["warning_codes"]


def test_the_commands_own_processes_share_nothing(two_cards):
    assert "gpu_shared" not in codes_with(two_cards)


@pytest.mark.parametrize("pid", [os.getpid(), NO_SUCH_PID], ids=["seen", "hidden"])
def test_a_process_that_comes_and_goes_is_noticed(two_cards, pid):
    assert "gpu_shared" in codes_with(two_cards, pid)


def test_an_idle_desktop_shares_nothing(two_cards):
    assert "gpu_shared" not in codes_with(two_cards, os.getpid(), kind="graphics", sm_pct=1)


def test_the_hosts_number_for_the_commands_process_shares_nothing(two_cards, tmp_path):
    device = tmp_path / "dev/nvidia0"
    device.parent.mkdir()
    device.touch()
    assert "gpu_shared" not in codes_with(two_cards, NO_SUCH_PID, script=f"exec 9<{device};")


def test_a_rank_of_the_same_launch_shares_nothing(h100):
    launch = {"LOCAL_RANK": "0", "MASTER_ADDR": "localhost", "MASTER_PORT": "29500"}
    with started(h100, HOLD, env={**h100.env, **launch}) as rank:
        rank.out.expect("ready")
        h100.process(rank.pid, 50)
        assert "gpu_shared" not in measure(h100, "sleep", 1, env=launch)["warning_codes"]
        assert "gpu_shared" in measure(h100, "sleep", 1, env={**launch, "MASTER_PORT": "1"})["warning_codes"]


def test_a_hung_process_list_holds_no_run_up(h100):
    h100.set(hang="processes")
    assert measure(h100, "true")["exit_code"] == 0
