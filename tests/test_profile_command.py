"""joulemark profile, on the simulated machine."""

import json
import re
import signal
import statistics

import pytest
from pytest import approx

from harness import JOULEMARK, assert_refused, joulemark, json_of, on_terminal, started, wait_until
from simulator import Machine, server, simload

QUICK = ["--warmup", "0", "--warmup-trials", "0"]
ONE_SETTING = ["--durations", "100ms", "--cooldowns", "0", *QUICK]


@pytest.fixture(scope="module")
def machine():
    with Machine("h100", zones=server(1)) as machine:
        yield machine


def counting(path, then=""):
    """A command that adds a line to the file, and takes 50 ms or more."""
    return ["sh", "-c", f'echo >> "$0"; sleep 0.05; {then}', path]


def test_both_sweeps_give_the_true_energy_of_their_windows(machine):
    plan = ["--durations", "0.4,200ms", "--cooldowns", "0,0.2", "--trials", "2", "--warmup-trials", "0"]
    profile = json_of(machine, "profile", *plan, "--", *simload("400:0.05"))
    windows, cooldowns = profile["reports"]
    assert (windows["method"], cooldowns["method"]) == ("measurement_duration", "cooldown_duration")
    entries = windows["entries"] + cooldowns["entries"]
    settings = [(entry["measurement_duration"], entry["cooldown_duration"]) for entry in entries]
    assert settings == [(0.2, 0.2), (0.4, 0.2), (0.4, 0), (0.4, 0.2)]
    for entry in entries:
        assert entry["energy_mean"] == approx(statistics.mean(t["energy_per_iter"] for t in entry["trials"]))
        for trial in entry["trials"]:
            window = {"started_at": trial["started_at"], "duration_s": trial["total_time"]}
            truth_j = machine.true_energy(window, "gpu", "cpu0", "dram0")
            assert abs(trial["total_energy"] - truth_j) <= max(0.05 * truth_j, 2 * trial["total_energy_err"])
            assert trial["cooldown_time"] >= entry["cooldown_duration"]
            assert 30 < trial["temperature_before"] < 60
    assert windows["entries"][0]["bias"] == approx(entries[0]["energy_mean"] / entries[1]["energy_mean"] - 1)
    assert (profile["name"], profile["source"], profile["complete"]) == ("simload", "measured", True)
    assert len(re.findall(r"reference +\d+\.\d °C +\d+\.\d °C", profile["stderr"])) == 2


def test_the_search_shows_its_trials_on_a_terminal_and_names_a_setting(machine):
    plan = ["--adaptive", "--durations", "0.1,0.2", "--cooldowns", "0.1", "--trials", "3", *QUICK]
    loose = ["--threshold-j", "1000", "--bias-threshold", "99%"]
    with on_terminal(machine, [JOULEMARK, "profile", *plan, *loose, *simload("400:0.1")]) as process:
        process.terminal.expect(r"Trial \d: 0.2 s after 0.1 s of cooldown")
        process.terminal.expect(r"Shortest stable: 0.1 s after a cooldown of 0.1 s, at \d\d\.\d\d J a run")
        process.terminal.drain()
        assert process.wait() == 0


def test_a_failing_run_shows_its_stderr_and_keeps_the_trials_before_it(machine, tmp_path):
    # The calibration takes 21 runs at most.
    command = counting(tmp_path / "runs", '[ $(wc -l < "$0") -lt 28 ] || { echo no luck >&2; exit 3; }')
    out = tmp_path / "profile.json"
    done = joulemark(machine, "profile", *ONE_SETTING, "--trials", "50", "--out", out, "--", *command)
    assert done.returncode == 1
    assert "sh failed with exit status 3" in done.stderr and "no luck" in done.stderr
    profile = json.loads(out.read_text())
    assert not profile["complete"]
    assert all(trial["total_energy"] > 0 for trial in profile["reports"][0]["entries"][0]["trials"])
    assert "Sweep of the window" in done.stdout


def test_ctrl_c_keeps_the_trials_so_far(machine, tmp_path):
    runs = tmp_path / "runs"
    plan = ["--durations", "0.01,100", "--cooldowns", "0", "--trials", "2", "--json", *QUICK]
    with started(machine, [JOULEMARK, "profile", *plan, *counting(runs)]) as process:
        wait_until(lambda: runs.exists() and runs.stat().st_size > 25)
        process.send_signal(signal.SIGINT)
        profile = json.loads(process.out.drain())
        assert process.wait() == -signal.SIGINT
    (entry,) = profile["reports"][0]["entries"]
    assert (len(entry["trials"]), entry["bias"], profile["reports"][0]["best"]) == (2, None, None)


def test_a_lost_card_leaves_no_figure():
    with Machine("rtx4090", gpus=2) as machine:
        command = simload("--set", "gpu1.lost=1", "300:0.1")
        profile = json_of(machine, "profile", *ONE_SETTING, "--trials", "2", *command)
    (entry,) = profile["reports"][0]["entries"]
    assert (entry["energy_mean"], entry["verdict"], entry["is_valid"]) == (None, "unmeasured", False)
    assert "warning: GPU 1" in profile["stderr"]


def test_estimates_are_marked_and_not_judged_and_output_is_hidden_unless_wanted():
    with Machine(gpus=0) as machine:
        hidden = joulemark(machine, "profile", *ONE_SETTING, "--trials", "2", "echo", "chatter")
        shown = joulemark(
            machine, "profile", *ONE_SETTING, "--trials", "1", "--show-output", "echo", "chatter"
        )
        search = joulemark(machine, "profile", "--adaptive", "true")
    assert hidden.returncode == 0 and "chatter" not in hidden.stdout and "chatter" in shown.stdout
    assert re.search(r"~\d.*estimated\n", hidden.stdout) and "no setting is judged" in hidden.stdout
    assert search.returncode == 1 and "nothing to search for" in search.stderr


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--durations", "1,0"], "--durations: '0'"),
        (["--durations", ""], "--durations"),
        (["--durations", "25h"], "at most a day"),
        (["--cooldowns", "1,,2"], "--cooldowns"),
        (["--cooldowns=-1"], "--cooldowns: '-1'"),
        (["--trials", "0"], "--trials"),
        (["--trials", "5000"], "to 1000"),
        (["--adaptive", "--trials", "2"], "--trials"),
        (["--threshold", "100%"], "below 100%"),
        (["--threshold", "1%", "--threshold-j", "1"], "give one"),
        (["--bias-threshold", "small"], "--bias-threshold"),
        (["--out", "/no/such/folder/x.json"], "--out"),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(machine, tmp_path, flags, named):
    assert_refused(joulemark(machine, "profile", *flags, "touch", tmp_path / "ran"), 2, named)
    assert not (tmp_path / "ran").exists()


def test_a_missing_command_is_named(machine):
    assert_refused(joulemark(machine, "profile"), 2, "needs COMMAND")
    assert_refused(joulemark(machine, "profile", "no-such-program"), 1, "no-such-program")
