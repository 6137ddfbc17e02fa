"""Sessions in different processes that read one card say so."""

import contextlib
import sys

from harness import JOULEMARK, json_of, measure, started
from simulator import BUILD_DIR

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


def test_a_run_around_a_program_with_sessions_is_quiet(make_machine):
    with ready(make_machine(), JOULEMARK, "run", "--json", "--", sys.executable, "-c", SESSIONS) as run:
        output = finish(run)
    assert "codes" in output
    assert "device_shared" not in output


def test_a_process_is_seen_until_its_last_session_closes(make_machine):
    machine = make_machine()
    with ready(machine, sys.executable, "-c", SESSIONS):
        assert is_shared(machine)
