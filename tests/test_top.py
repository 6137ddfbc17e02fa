"""`top`, in a pipe and on a terminal."""

import re
import signal

import pytest

from harness import H100, JOULEMARK, PATIENCE_S, assert_refused, joulemark, on_terminal, started
from simulator import laptop

FAST = [JOULEMARK, "top", "--interval", "100ms"]


def powers_of(text):
    return [(name, float(watts)) for name, watts in re.findall(r"(?m)^\S+ (.+) power:([\d.]+)W", text)]


def test_a_pipe_gets_plain_lines_and_a_total_that_counts_each_watt_once(make_machine):
    machine = make_machine(zones=laptop())
    machine.load(400)
    done = joulemark(machine, "top", "--count", 3, "--interval", "0.3")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    assert [name for name, _ in powers_of(done.stdout)].count("Total") == 3
    last = dict(powers_of(done.stdout))
    assert last[H100] == pytest.approx(400, rel=0.1)
    assert last["Total"] == pytest.approx(last[H100] + last["CPU package 0"] + last["DRAM 0"], abs=0.2)
    assert re.search(r"psys.* counted:no", done.stdout)
    assert re.search(r"limit:700W busy:\d+% clock:\d+MHz temp:\d+C", done.stdout)


def test_it_follows_the_load_and_ends_well_when_its_reader_leaves(h100):
    with started(h100, FAST) as process:
        process.out.expect(r"power:(69|70)\.\dW")
        h100.load(550)
        process.out.expect(r"power:5[45]\d\.\dW")
        process.stdout.close()
        assert (process.wait(PATIENCE_S), process.err.drain()) == (0, "")


def test_a_stale_reading_shows_its_age_and_leaves_the_total(make_machine):
    machine = make_machine(gpus=2)
    with started(machine, FAST) as process:
        process.out.expect("Total")
        machine.set(1, hang="all")
        match = process.out.expect(r"GPU 1 .* stale:([\d.]+)s\n\S+ Total power:([\d.]+)W partial:yes")
        assert float(match[1]) >= 1.5
        assert float(match[2]) == pytest.approx(70, rel=0.1)
        process.terminate()
        assert process.wait(PATIENCE_S) == 0


def test_a_terminal_gets_one_table_redrawn_until_ctrl_c(make_machine):
    with on_terminal(make_machine(gpus=2), FAST) as process:
        for _ in range(2):
            process.terminal.expect(rf"(?s)\x1b\[4ADEVICE +POWER +LIMIT.*?{H100} +\d+\.\d W +700 W.*?Total")
        process.terminal.type("\x03")
        assert process.wait(PATIENCE_S) == 0


def test_the_table_is_clipped_to_a_small_terminal(make_machine):
    with on_terminal(make_machine(gpus=8), [*FAST, "--count", 2], rows=5, columns=40) as process:
        text = process.terminal.drain()
    assert "\x1b[4A" in text
    assert [len(line) for line in re.sub(r"\x1b\[\d*[A-Z]|\r", "", text).splitlines()] == [39] * 8


def test_a_dumb_terminal_gets_plain_lines(h100):
    with on_terminal(h100, [*FAST, "--count", 1], env={"TERM": "dumb"}) as process:
        assert [name for name, _ in powers_of(process.terminal.drain())] == [H100]


def test_ctrl_c_ends_a_long_interval_at_once(h100):
    with started(h100, [JOULEMARK, "top", "--interval", "1h"]) as process:
        process.out.expect("power:")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0


def test_a_fragile_counter_is_left_nearly_alone(make_machine):
    machine = make_machine("rtx4090")
    machine.load(400)
    done = joulemark(machine, "top", "--interval", "20ms", "--count", 50)
    assert powers_of(done.stdout)[-1][1] == pytest.approx(400, rel=0.1)
    assert machine.calls("energy,instant") <= 5


def test_with_no_meter_it_says_why_and_shows_no_made_up_watts(no_meters):
    assert_refused(joulemark(no_meters, "top"), 1, "RAPL")
