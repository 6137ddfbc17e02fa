"""joulemark compare on the simulated machine."""

import csv
import json
import re
import shlex
import signal
import statistics
from xml.etree import ElementTree

import pytest

from harness import (
    H100,
    JOULEMARK,
    ROOT,
    assert_refused,
    assert_true_to,
    joulemark,
    json_of,
    on_terminal,
    python,
    started,
    state_of,
    wait_until,
)
from simulator import simload

ONCE = ("--runs", 1, "--warmup", 0)
SVG = "{http://www.w3.org/2000/svg}"


def load(*arguments):
    return shlex.join(simload(*arguments))


def compare(machine, *words, **options):
    return json_of(machine, "compare", *words, **options)


def commands_of(comparison):
    return comparison["blocks"][0]["commands"]


def names_of(comparison):
    return [command["name"] for command in commands_of(comparison)]


def runs_in_order(comparison):
    runs = [run for command in commands_of(comparison) for run in command["runs"]]
    return sorted(runs, key=lambda run: run["started_at"])


def test_a_real_difference_is_reported_in_every_form(h100, tmp_path):
    names = ["=1+1", "a|b <i>"]
    (tmp_path / "r.md").write_text("Earlier notes")
    files = ("--out", "r.json", "--csv", "r.csv", "--markdown", "r.md", "--plot", "r.svg")
    words = ("--names", ",".join(names), "--units", 100, *files, load("600:0.4"), load("400:0.2"))
    done = joulemark(h100, "compare", *words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    comparison = json.loads((tmp_path / "r.json").read_text())
    (block,) = comparison["blocks"]
    assert (comparison["schema"], comparison["idle_w"], comparison["complete"]) == (1, None, True)
    assert (block["limit_pct"], block["locked_mhz"]) == (None, None)
    runs = runs_in_order(comparison)
    assert [run["name"] for run in runs] == names * 5
    for run in runs:
        assert_true_to(run, h100.true_energy(run), 0.02)
        assert run["final"]
    base, new = block["commands"]
    before_j, after_j = (statistics.median(map(h100.true_energy, side["runs"])) for side in (base, new))
    versus = new["vs_baseline"]
    assert versus["energy_change_pct"] == pytest.approx(100 * (after_j / before_j - 1), abs=1.5)
    assert versus["energy_p"] == pytest.approx(2 / 252)
    assert new["energy_per_unit_j"]["median"] == pytest.approx(new["energy_j"]["median"] / 100)
    assert re.match(r"a\|b <i> used \d\d\.\d% less energy than =1\+1 \(p = 0\.008\) and ", versus["headline"])
    assert versus["headline"] in done.stdout.splitlines()
    for title in ("energy × time", "energy/unit", "clock/max", "throttled", "hottest", "95% interval"):  # noqa: RUF001
        assert title in done.stdout

    with (tmp_path / "r.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", "a|b <i>"] * 5
    for row, run in zip(rows, runs):
        assert float(row[f"{H100} (J)"]) == pytest.approx(run["energy_j"])
        assert float(row["temp_start_c"]) == run["gpu"]["temp_start_c"]

    markdown = (tmp_path / "r.md").read_text()
    assert markdown.startswith("Earlier notes\n\n| command |")
    table = [re.split(r"(?<!\\)\|", line) for line in markdown.splitlines() if line.startswith("|")]
    assert len({len(cells) for cells in table}) == 1
    assert [cells[1].strip() for cells in table[2:]] == ["=1+1", r"a\|b &lt;i>"]

    picture = ElementTree.parse(tmp_path / "r.svg")
    assert set(names) <= {text.text for text in picture.iter(f"{SVG}text")}
    assert sum(mark.get("class") == "run" for mark in picture.iter(f"{SVG}polygon")) == 10


def test_idle_is_measured_without_the_raised_power_that_follows_work(h100):
    h100.load(500, seconds=0.05)
    comparison = compare(h100, *ONCE, "--subtract-idle", 0.5, load("500:0.2"), load("300:0.2"))
    assert [comparison["idle_w"], comparison["idle_after_w"]] == pytest.approx([70, 70], abs=2)
    assert "idle_drift" not in comparison["warning_codes"]
    for run in runs_in_order(comparison):
        assert run["above_idle_j"] == pytest.approx(
            run["energy_j"] - comparison["idle_w"] * run["duration_s"]
        )


def test_idle_that_drifts_is_a_warning(h100):
    comparison = compare(h100, *ONCE, "--subtract-idle", 0.3, "true", load("--set", "idle_w=90"))
    assert "idle_drift" in comparison["warning_codes"]
    assert "warning: Idle power drifted" in comparison["stderr"]


@pytest.mark.parametrize(("order", "expected"), [("abab", "abc abc abc abc"), ("abba", "abc abc cba abc")])
def test_rounds_interleave_after_the_warm_up(no_meters, order, expected):
    done = joulemark(no_meters, "compare", "--runs", 3, "--order", order, *(f"printf {x}" for x in "abc"))
    assert done.stdout.startswith(expected.replace(" ", "") + "\n")


def test_prepare_runs_before_every_run_and_is_not_measured(h100):
    prepares = ("--prepare", load("--print", "p", "700:0.3"), "--prepare", "echo q")
    comparison = compare(h100, "--runs", 1, *prepares, load("--print", "a", "200:0.2"), "echo b")
    assert re.findall(r"^\w$", comparison["stderr"], re.MULTILINE) == list("paqbpaqb")
    run = commands_of(comparison)[0]["runs"][0]
    assert_true_to(run, h100.true_energy(run), 0.03)
    assert run["avg_w"] < 250


def test_commands_are_split_into_words_and_get_an_empty_stdin(no_meters):
    show = shlex.join(python("import sys; print(sys.argv[1:], repr(sys.stdin.read()))"))
    done = joulemark(no_meters, "compare", *ONCE, show + r""" 'a b' "c\"d" e\ f '' * """, "true", input="x")
    assert done.stdout.startswith("""['a b', 'c"d', 'e f', '', '*'] ''\n""")
    assert "--shell" not in done.stderr


def test_only_the_shell_knows_a_pipe(no_meters):
    words = ("compare", *ONCE, "echo a | tr a b", "true")
    plain = joulemark(no_meters, *words)
    assert plain.stdout.startswith("a | tr a b\n")
    assert "add --shell" in plain.stderr
    assert joulemark(no_meters, *words, "--shell").stdout.startswith("b\n")


def test_results_never_hold_a_commands_arguments(no_meters):
    done = joulemark(no_meters, "compare", "--json", "--quiet", *ONCE, "/bin/echo secret", "echo secret")
    assert names_of(json.loads(done.stdout)) == ["echo #1", "echo #2"]
    assert "secret" not in done.stdout
    assert names_of(compare(no_meters, *ONCE, "--shell", "KEY=secret true", "echo;:")) == ["sh", "echo"]


def test_parameters_multiply_the_commands(no_meters):
    lists = ("-L", "n", "1,2", "-L", "w", r"x,y\,{n}")
    comparison = compare(
        no_meters, *ONCE, *lists, "--units", "{n}", "--baseline", "echo n=2 w=x", "echo ={n}{w}"
    )
    assert re.findall(r"^=(.+)", comparison["stderr"], re.MULTILINE) == ["1x", "1y,{n}", "2x", "2y,{n}"]
    assert [command["runs"][0]["units"] for command in commands_of(comparison)] == [1, 1, 2, 2]
    assert [command["vs_baseline"] is None for command in commands_of(comparison)] == [
        False,
        False,
        True,
        False,
    ]
    named = compare(no_meters, *ONCE, "-L", "n", "1,2", "--names", "a{n},b", "echo {n}", "true")
    assert names_of(named) == ["a1", "b n=1", "a2", "b n=2"]


def test_estimates_give_times_and_cpu_time_but_no_verdict(no_meters):
    busy = shlex.join(python("import time\nwhile time.process_time() < 0.1: pass"))
    comparison = compare(no_meters, "--runs", 4, "--warmup", 0, "--until", "1%", "true", busy)
    idle, work = commands_of(comparison)
    assert work["cpu_time_s"]["median"] >= 0.09 > idle["cpu_time_s"]["median"]
    assert work["vs_baseline"]["energy_p"] is work["vs_baseline"]["energy_change_pct"] is None
    assert work["vs_baseline"]["time_change_pct"] > 0
    assert len(work["runs"]) == 4
    for text in ("estimated energy", "CPU time", "No verdict on energy"):
        assert text in comparison["stderr"]
    gated = joulemark(no_meters, "compare", "--fail-if-worse", "5%", "true", "true")
    assert gated.returncode == 1
    assert "cannot pass" in gated.stderr


def test_a_meter_lost_in_a_run_leaves_no_verdict(h100):
    comparison = compare(h100, *ONCE, load("500:0.2"), load("300:0.3", "--set", "lost=1", "300:0.5"))
    assert commands_of(comparison)[1]["vs_baseline"]["verdict"] == "none"
    assert "meter_lost" in comparison["warning_codes"]


def test_a_failure_stops_it_shows_stderr_and_keeps_the_finished_runs(no_meters, tmp_path):
    third_fails = "echo >>count; seq 100000 >&2; echo hidden; test $(wc -l <count) -lt 3"
    words = ("--shell", "--quiet", "--warmup", 0, "--names", "a,b", "--out", "r.json", "--csv", "r.csv")
    done = joulemark(no_meters, "compare", *words, "true", third_fails, cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(r"b failed with exit status 1; the end of its stderr:\n(\d+\n){14}100000\n", done.stderr)
    assert "hidden" not in done.stdout
    comparison = json.loads((tmp_path / "r.json").read_text())
    assert [len(command["runs"]) for command in commands_of(comparison)] == [3, 2]
    assert not comparison["complete"]
    assert "stopped_early" in comparison["warning_codes"]
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("true", "false"), "the warm-up of false failed with exit status 1"),
        (("--prepare", "false", "true", "echo"), "the --prepare command of true failed"),
        (
            ("--warmup", 0, "--shell", "--names", "a,b", "kill -9 $$", "true"),
            "a failed: it was ended by signal 9",
        ),
    ],
)
def test_a_failure_before_any_run_is_named_and_spares_earlier_files(no_meters, tmp_path, words, message):
    (tmp_path / "r.csv").write_text("earlier")
    done = joulemark(no_meters, "compare", "--csv", tmp_path / "r.csv", *words)
    assert done.returncode == 1
    assert message in done.stderr
    assert (tmp_path / "r.csv").read_text() == "earlier"


def test_a_command_without_a_finished_run_gets_no_word_on_time(no_meters):
    done = joulemark(no_meters, "compare", *ONCE, "true", "false")
    assert "as one of them has no finished run\n" in done.stdout


@pytest.mark.parametrize("flag", ["--csv", "--plot", "--markdown"])
def test_no_file_shares_stdout_with_the_json(no_meters, flag):
    done = joulemark(no_meters, "compare", "--json", flag, "-", "true", "echo")
    assert_refused(done, 2, flag, "stdout is taken by --json")


def test_a_report_that_cannot_be_printed_fails_but_the_files_are_written(no_meters, tmp_path):
    with open("/dev/full", "w") as full:
        words = ("compare", *ONCE, "--quiet", "--csv", tmp_path / "r.csv", "true", "echo")
        done = joulemark(no_meters, *words, capture_output=False, stdout=full)
    assert done.returncode == 1
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 3


def test_a_command_that_ignores_a_signal_does_not_hold_us_up(no_meters, tmp_path):
    deaf = python(
        "import os, signal, time; signal.signal(15, signal.SIG_IGN); print(os.getpid()); time.sleep(200)"
    )
    words = [*ONCE, "--out", tmp_path / "r.json", "true", shlex.join([deaf[0], "-u", *deaf[1:]])]
    with started(no_meters, [JOULEMARK, "compare", *words]) as process:
        pid = process.out.expect(r"(\d+)\n")[1]
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    wait_until(lambda: state_of(pid) in ("", "Z"))
    assert [
        len(command["runs"]) for command in commands_of(json.loads((tmp_path / "r.json").read_text()))
    ] == [1, 0]


@pytest.mark.parametrize(("allowed", "status"), [("50%", 1), ("900", 0)])
def test_the_gate_fails_beyond_its_margin(h100, allowed, status):
    words = ("--runs", 4, "--warmup", 0, "--fail-if-worse", allowed, load("200:0.1"), load("700:0.15"))
    done = joulemark(h100, "compare", *words)
    assert done.returncode == status, done.stderr
    assert ("--fail-if-worse" in done.stderr) == bool(status)


@pytest.mark.parametrize(("until", "runs", "is_reached"), [("90%", 5, True), ("0.0001%", 6, False)])
def test_until_adds_rounds_up_to_the_most_allowed(h100, until, runs, is_reached):
    words = ("--runs", 2, "--warmup", 0, "--until", until, "--max-runs", 6, load("700:0.1"), load("100:0.05"))
    comparison = compare(h100, *words)
    assert [len(command["runs"]) for command in commands_of(comparison)] == [runs, runs]
    assert ("until_not_reached" not in comparison["warning_codes"]) == is_reached


def test_rest_pauses_between_runs(no_meters):
    first, second = runs_in_order(compare(no_meters, *ONCE, "--rest", "400ms", "true", "echo"))
    assert second["started_at"] - first["started_at"] - first["duration_s"] >= 0.4


def test_every_card_cools_before_each_run(make_machine):
    machine = make_machine("h100", gpus=2, heat_s=0.7)
    heat = load("--gpu", 1, "700:0.6")
    comparison = compare(machine, *ONCE, "--cool-to", 40, heat, heat)
    for run in runs_in_order(comparison):
        assert run["gpu"]["temp_start_c"] <= 40
    assert "not_cooled" not in comparison["warning_codes"]


def test_a_card_that_never_cools_is_a_warning(h100):
    comparison = compare(h100, *ONCE, "--cool-to", 10, "--cool-timeout", 0.2, "true", "echo")
    assert "not_cooled" in comparison["warning_codes"]
    assert "did not cool to 10 °C within 0.2 s before 2 of the runs" in comparison["stderr"]


def test_short_runs_do_not_stay_in_step_with_the_readings_of_the_clock(h100):
    """Each run and its wait for the counter take half a second, as do the readings."""
    comparison = compare(h100, "--warmup", 0, load("500:0.3"), load("400:0.3"))
    assert [command["gpu"]["clock_pct"] for command in commands_of(comparison)] == [100, 100]


def test_a_throttled_side_is_a_warning(make_machine):
    comparison = compare(make_machine("h100", limit_w=400), *ONCE, load("300:1.1"), load("700:1.1"))
    assert {"throttling_differs", "clock_differs"} <= set(comparison["warning_codes"])


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_a_bar_that_output_does_not_mix_with(no_meters, no_colour):
    command = [JOULEMARK, "compare", "--runs", 2, "--warmup", 0, "--shell", "sleep 0.3; echo said", "true"]
    with on_terminal(no_meters, command, columns=60, env={"NO_COLOR": no_colour}) as process:
        text = process.terminal.drain()
    bars = re.findall(r"\r( [^\r]*ETA [^\r\x1b]*)\x1b\[K", text)
    assert any(re.search(r"Run 2 of 2: sleep +█+░+ ETA 00:\d\d:\d\d", bar) for bar in bars)
    assert max(map(len, bars)) < 60
    assert text.count("\r\x1b[Ksaid\r\n") == 2
    assert ("\x1b[1m" in text) == (not no_colour)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("--runs", 0), "--runs"),
        (("--warmup", "x"), "--warmup"),
        (("--order", "aabb"), "abba"),
        (("--names", "a"), "2 commands"),
        (("--names", "a,a"), "'a'"),
        (("--names", "a,"), "empty"),
        (("--baseline", "c"), "'true', 'echo'"),
        (("--units", "0"), "--units"),
        (("--until", "0%"), "--until"),
        (("--max-runs", 9), "--until"),
        (("--fail-if-worse", "5%", "--runs", 3), "never fail"),
        (("--limits", "100,250"), "'250'"),
        (("--limits", "70,70%"), "twice"),
        (("--lock-clocks", "fast"), "base"),
        (("--rest", "-1"), "--rest"),
        (("-L", "n", "1,2"), "{n}"),
        (("--prepare", "a") * 3, "3 times"),
        (("--csv", "/nowhere/r.csv"), "folder"),
        (("echo 'a",), "quote"),
        ((" ",), "empty"),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(no_meters, words, named):
    assert_refused(joulemark(no_meters, "compare", "true", "echo", *words), 2, named)


def test_what_cannot_run_is_refused_before_anything_runs(no_meters, h100):
    assert_refused(joulemark(no_meters, "compare", "echo"), 2, "two commands")
    assert_refused(joulemark(no_meters, "compare", "echo", "-L", "n"), 2, "VAR a,b,c")
    assert_refused(joulemark(no_meters, "compare", "echo", "no-such-program"), 1, "not found")
    assert_refused(joulemark(no_meters, "compare", "echo", "A=1 true"), 1, "--shell")
    assert_refused(joulemark(no_meters, "compare", "--no-estimate", "echo", "true"), 1, "--no-estimate")
    h100.set(unsupported="temperature")
    assert_refused(joulemark(h100, "compare", "--cool-to", 40, "echo", "true"), 1, "temperature")


def test_the_manual_has_every_flag(no_meters):
    flags = re.findall(r"^  (--[a-z0-9-]+)", joulemark(no_meters, "compare", "--help").stdout, re.MULTILINE)
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("comparisons.md", "commands.md"))
    assert "--until" in flags
    assert [flag for flag in flags if f"`{flag}" not in manual] == []
