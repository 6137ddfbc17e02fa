"""compare under power limits and clock locks: what it shows, and that the card's settings come back."""

import csv
import json
import os
import re
import signal

import pytest

from harness import JOULEMARK, assert_refused, joulemark, on_terminal, started, wait_until
from test_compare import ONCE, compare, load

ORIGINAL_W = 650
IDLE_MHZ = 345
CHANGES = ("--limits", "70,50", "--lock-clocks", 1500)
ENDLESS = load("--print", "running", "300:200")


@pytest.fixture
def card(make_machine):
    """Its limit is neither the default nor the maximum, so only a true restoration passes."""
    return make_machine("h100", limit_w=ORIGINAL_W)


def settings_of(machine):
    gpu = json.loads(joulemark(machine, "run", "--json", "true").stdout)["gpu"]
    return gpu["power_limit_w"], gpu["clock_mhz"]


def is_restored(machine):
    return settings_of(machine) == (ORIGINAL_W, IDLE_MHZ)


def test_each_limit_gets_a_block_and_the_best_is_named(card):
    commands = load("--bound", 0.3, "700:0.3"), load("--bound", 1, "400:0.3", "--print", "ran")
    comparison = compare(card, "--runs", 1, "--limits", "100,30,50", "--names", "a,b", *commands)
    assert [block["limit_pct"] for block in comparison["blocks"]] == [100, 30, 50]
    assert comparison["stderr"].splitlines().count("ran") == 6
    for block in comparison["blocks"]:
        (run,) = block["commands"][0]["runs"]
        assert run["name"] == f"a @ {block['limit_pct']}% power"
        assert run["avg_w"] <= 1.05 * 7 * block["limit_pct"]
        assert run["gpu"]["power_limit_w"] == 7 * block["limit_pct"]
    for i, least in enumerate(comparison["least_energy"]):
        best = min(comparison["blocks"], key=lambda block: block["commands"][i]["energy_j"]["median"])
        assert least["limit_pct"] == best["limit_pct"]
    assert "a used least energy at the 30% power limit" in comparison["stderr"]
    assert comparison["warning_codes"].count("few_runs") == 1
    assert is_restored(card)


def test_a_lock_shows_everywhere_and_a_fall_below_it_names_the_side(card, tmp_path):
    words = (*ONCE, "--lock-clocks", "base", "--limits", 50, "--names", "light,heavy")
    files = ("--csv", "r.csv", "--markdown", "r.md")
    comparison = compare(card, *words, *files, load("200:0.7"), load("700:1.2"), cwd=tmp_path)
    assert comparison["blocks"][0]["locked_mhz"] == 1590
    with (tmp_path / "r.csv").open(newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["label"], row["locked_mhz"]) == ("light @ 50% power, 1590 MHz locked", "1590")
    assert re.search(r"^  light .* 1590 MHz", comparison["stderr"], re.MULTILINE)
    assert re.search(r"^\| light .*\| 1590 MHz \|", (tmp_path / "r.md").read_text(), re.MULTILINE)
    (fall,) = (text for text in comparison["warnings"] if "below its lock" in text)
    assert re.match(r"Under heavy, GPU 0 .* lock of 1590 MHz, to 1[34]\d\d MHz", fall)
    assert is_restored(card)


def test_every_short_run_gets_a_reading_of_its_own_work(card):
    """Under a lock, a reading of the idle card looks like that of a card at work and not throttled."""
    words = ("--runs", 7, "--lock-clocks", "base", "--limits", 40)
    comparison = compare(card, *words, load("700:0.3"), load("200:0.3"))
    heavy, light = comparison["blocks"][0]["commands"]
    # On a busy host, one reading may come late.
    assert heavy["gpu"]["throttled_pct"] > 70
    assert light["gpu"]["throttled_pct"] < 30
    assert {"throttling_differs", "clock_differs", "below_lock"} <= set(comparison["warning_codes"])


@pytest.mark.parametrize("setter", ["set_limit", "set_clocks"])
def test_a_card_that_refuses_stops_everything_before_the_first_run(card, setter):
    card.set(**{setter: "no_permission"})
    assert_refused(joulemark(card, "compare", *CHANGES, "echo a", "echo b"), 1, "GPU 0")
    assert is_restored(card)


def test_settings_come_back_after_a_failed_command(card):
    assert joulemark(card, "compare", *CHANGES, "true", "false").returncode == 1
    assert is_restored(card)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_settings_are_back_and_runs_kept_by_the_time_a_signal_ends_us(card, tmp_path, number):
    words = [*CHANGES, *ONCE, "--out", tmp_path / "r.json", "true", ENDLESS]
    with started(card, [JOULEMARK, "compare", *words]) as process:
        process.out.expect("running")
        assert settings_of(card) == (490, 1500)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.wait(60) == -number
        assert is_restored(card)
    (block,) = json.loads((tmp_path / "r.json").read_text())["blocks"]
    assert [len(command["runs"]) for command in block["commands"]] == [1, 0]


def test_settings_come_back_after_a_signal_during_a_wait(card):
    with started(card, [JOULEMARK, "compare", *CHANGES, "--rest", 200, "echo running", "true"]) as process:
        process.out.expect("running")
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert is_restored(card)


def test_settings_come_back_after_the_terminal_closes(card):
    with on_terminal(card, [JOULEMARK, "compare", *CHANGES, "true", ENDLESS]) as process:
        process.terminal.expect("running\r\n")
        process.terminal.hang_up()
        assert process.wait(60) == -signal.SIGHUP
    assert is_restored(card)


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["alone", "group"])
def test_settings_come_back_after_kill_9(card, kill):
    with started(
        card, [JOULEMARK, "compare", *CHANGES, "true", load("--print", "running", "0:200")]
    ) as process:
        process.out.expect("running")
        kill(process.pid, signal.SIGKILL)
        process.out.drain()  # which ends only if the command does
        wait_until(lambda: is_restored(card))
