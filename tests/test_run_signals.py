"""Signals reach the command once, and the result still comes."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from harness import (
    JOULEMARK,
    PATIENCE_S,
    assert_true_to,
    on_terminal,
    python,
    started,
    state_of,
    summary_of,
    wait_until,
)
from simulator import simload

# Prints each signal that it gets, and ends at SIGUSR2. Signals are passed on in order, so a second copy of an
# earlier one would come before that.
LISTENER = """
import os, signal, sys
watched = {signal.Signals[name] for name in "SIGINT SIGTERM SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGWINCH".split()}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
if "apart" in sys.argv:
    os.setpgid(0, 0)
print("listening", os.getpid(), flush=True)
while (got := signal.sigwait(watched)) != signal.SIGUSR2:
    print("got", got.name, flush=True)
for late in signal.sigpending():
    print("got", late.name, flush=True)
"""
LISTEN = [JOULEMARK, "run", *python(LISTENER)]
ENDINGS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def times_heard(process, reader, number):
    reader.expect(f"got {number.name}")
    process.send_signal(signal.SIGUSR2)
    text = reader.drain()
    assert process.wait(PATIENCE_S) == 0
    return text.count(f"got {number.name}")


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to joulemark", "to the group"])
@pytest.mark.parametrize("number", [*ENDINGS, signal.SIGQUIT, signal.SIGUSR1], ids=lambda number: number.name)
def test_a_signal_arrives_exactly_once(no_meters, send, number):
    with started(no_meters, LISTEN) as process:
        process.out.expect("listening")
        send(process.pid, number)
        assert times_heard(process, process.out, number) == 1
        assert summary_of(process.err.drain())


def test_each_of_several_signals_is_passed_on(no_meters):
    with started(no_meters, LISTEN) as process:
        process.out.expect("listening")
        for _ in range(2):
            process.send_signal(signal.SIGTERM)
            process.out.expect("got SIGTERM")
        process.send_signal(signal.SIGTERM)
        assert times_heard(process, process.out, signal.SIGTERM) == 3


def test_a_command_that_left_the_group_still_hears_the_groups_signal(no_meters):
    with started(no_meters, [*LISTEN, "apart"]) as process:
        process.out.expect("listening")
        os.killpg(process.pid, signal.SIGINT)
        assert times_heard(process, process.out, signal.SIGINT) == 1


def helpers_of(process, command_pid):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    if not children.exists():
        pytest.skip("this kernel does not list a process's children")
    return [int(pid) for pid in children.read_text().split() if pid != command_pid]


def test_signalling_joulemark_by_name_would_miss_its_witness(no_meters):
    with started(no_meters, LISTEN) as process:
        (witness,) = helpers_of(process, process.out.expect(r"listening (\d+)\n")[1])
        names = [Path(f"/proc/{witness}/{entry}") for entry in ("comm", "cmdline")]
        wait_until(lambda: all(b"joulemark" not in name.read_bytes() for name in names))


def test_signals_are_passed_on_after_the_witness_was_killed(no_meters):
    with started(no_meters, LISTEN) as process:
        (witness,) = helpers_of(process, process.out.expect(r"listening (\d+)\n")[1])
        os.kill(witness, signal.SIGKILL)
        wait_until(lambda: state_of(witness) == "")
        process.terminate()
        assert times_heard(process, process.out, signal.SIGTERM) == 1


@pytest.mark.parametrize("number", ENDINGS, ids=lambda number: number.name)
def test_the_energy_so_far_is_reported_and_we_die_as_the_command_did(h100, tmp_path, number):
    load = simload("500:0.5", "--print", "running", "500:100")
    with started(h100, [JOULEMARK, "run", "--out", tmp_path / "run.json", *load]) as process:
        process.out.expect("running")
        process.send_signal(number)
        assert summary_of(process.err.drain())["source"] == "measured"
        assert process.wait(PATIENCE_S) == -number
    result = json.loads((tmp_path / "run.json").read_text())
    assert result["exit_code"] == 128 + number
    assert_true_to(result, h100.true_energy(result), 0.03)


def test_a_storm_of_signals_does_not_cut_the_report_short(h100):
    with started(h100, [JOULEMARK, "run", "sh", "-c", "echo running; exec cat"]) as process:
        process.out.expect("running")
        wait_until(lambda: process.terminate() or process.poll() is not None)
        assert summary_of(process.err.drain())


def test_an_interrupt_during_start_up_keeps_the_command_from_starting(make_machine, tmp_path):
    machine = make_machine(hang="init", known=False)
    with started(machine, [JOULEMARK, "run", "touch", tmp_path / "ran"]) as process:
        wait_until(lambda: machine.calls("init") > 0)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == -signal.SIGINT
    assert not (tmp_path / "ran").exists()


def test_a_stop_sent_to_joulemark_alone_stops_and_continues_both(no_meters):
    with started(no_meters, LISTEN) as process:
        command = process.out.expect(r"listening (\d+)\n")[1]
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(command) == state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGUSR1)
        assert times_heard(process, process.out, signal.SIGUSR1) == 1


def test_pausing_the_command_alone_does_not_stop_joulemark(no_meters):
    with started(no_meters, [JOULEMARK, "run", "sh", "-c", "echo $$; kill -STOP $$; exit 4"]) as process:
        command = int(process.out.expect(r"\d+(?=\n)")[0])
        wait_until(lambda: state_of(command) == "T")
        os.kill(command, signal.SIGCONT)
        assert process.wait(PATIENCE_S) == 4


def test_the_command_keeps_the_terminal(no_meters):
    asker = python(
        "import os\n"
        "print('mine:', all(map(os.isatty, range(3))), os.tcgetpgrp(0) == os.getpgrp())\n"
        "print('hello', input('name? '))"
    )
    with on_terminal(no_meters, [JOULEMARK, "run", *asker]) as process:
        process.terminal.expect(r"mine: True True\s+name\? ")
        process.terminal.type("Ada\n")
        process.terminal.expect("hello Ada")
        assert summary_of(process.terminal.drain())


@pytest.mark.parametrize(
    ("act", "number"),
    [
        (lambda terminal: terminal.type("\x03"), signal.SIGINT),
        (lambda terminal: terminal.type("\x1c"), signal.SIGQUIT),
        (lambda terminal: terminal.resize(40, 90), signal.SIGWINCH),
    ],
    ids=["Ctrl-C", "Ctrl-backslash", "resize"],
)
def test_a_terminals_signal_arrives_exactly_once(no_meters, act, number):
    with on_terminal(no_meters, LISTEN) as process:
        process.terminal.expect(r"listening \d+\r\n")
        act(process.terminal)
        assert times_heard(process, process.terminal, number) == 1


def test_a_closed_terminal_ends_the_command_and_keeps_the_result(no_meters, tmp_path):
    command = [JOULEMARK, "run", "--out", tmp_path / "run.json", "sh", "-c", "echo running; exec sleep 100"]
    with on_terminal(no_meters, command) as process:
        process.terminal.expect("running")
        process.terminal.hang_up()
        assert process.wait(PATIENCE_S) == -signal.SIGHUP
    assert json.loads((tmp_path / "run.json").read_text())["exit_code"] == 128 + signal.SIGHUP


def test_job_control_in_an_interactive_shell(no_meters, tmp_path):
    (tmp_path / "job.py").write_text(
        "import os\nprint('pid', os.getpid(), flush=True)\nwhile True: print(input().upper())"
    )
    job = shlex.join([JOULEMARK, "run", python("")[0], str(tmp_path / "job.py")])
    env = {"PS1": "ready> ", "HISTFILE": os.devnull, "TERM": "dumb"}
    with on_terminal(no_meters, ["bash", "--norc", "-i"], env=env) as shell:
        terminal = shell.terminal
        terminal.expect("ready> ")
        terminal.type(f"{job}\n")
        pid = terminal.expect(r"pid (\d+)\r")[1]
        for word in ("first", "second"):
            terminal.type("\x1a")
            terminal.expect(r"(?s)Stopped.*ready> ")
            assert state_of(pid) == "T"
            terminal.type("fg\n")
            wait_until(lambda: state_of(pid) != "T")
            terminal.type(f"{word}\n")
            terminal.expect(word.upper())
        terminal.type("\x03")
        terminal.expect(r"(?s)joulemark_energy.*ready> ")
        terminal.type("echo status $?\n")
        terminal.expect("status 130")
