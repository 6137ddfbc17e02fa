"""Help, and the errors for what people mistype."""

import re

import pytest

from harness import ROOT, assert_refused, joulemark

SUBCOMMANDS = ["run", "replay", "doctor", "top"]


def listed_flags(help_text):
    return set(re.findall(r"^  (--[a-z0-9-]+)", help_text, re.MULTILINE))


def test_version_is_the_headers(no_meters):
    version = re.search(r'JOULEMARK_VERSION "(.+)"', (ROOT / "include/joulemark.h").read_text())[1]
    done = joulemark(no_meters, "--version")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"joulemark {version}\n", "")


def test_every_listed_subcommand_has_help_with_an_example(no_meters):
    overview = joulemark(no_meters, "--help").stdout
    listed = re.findall(r"^  ([a-z]+) ", overview.partition("Options:")[0], re.MULTILINE)
    assert set(SUBCOMMANDS) <= set(listed)
    for name in listed:
        done = joulemark(no_meters, name, "--help")
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.startswith(f"Usage: joulemark {name}")
        assert f"joulemark {name}" in done.stdout.partition("Examples:")[2]
        assert max(map(len, done.stdout.splitlines())) <= 100
        assert joulemark(no_meters, "help", name).stdout == done.stdout
        assert joulemark(no_meters, name, "-h").stdout == done.stdout


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_the_manual_and_the_examples_agree_with_the_flags(no_meters, name):
    text = joulemark(no_meters, name, "--help").stdout
    manual = (ROOT / "docs/commands.md").read_text()
    assert {flag for flag in listed_flags(text) if f"`{flag}" not in manual} == set()
    assert set(re.findall(r"--[a-z][a-z0-9-]+", text.partition("Examples:")[2])) <= listed_flags(text)


def test_no_arguments_show_the_overview_as_wrong_usage(no_meters):
    done = joulemark(no_meters)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Usage:")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["rnu", "true"], ["'rnu'", "did you mean run?"]),
        (["docter"], ["'docter'", "did you mean doctor?"]),
        (["python", "train.py"], ["'python'", "joulemark run -- python"]),
        (["--verison"], ["'--verison'", "--version?"]),
        (["--json", "run"], ["'--json'", "subcommand"]),
        (["help", "nothing"], ["'nothing'"]),
        (["doctor", "--jsno"], ["'--jsno'", "--json?"]),
        (["doctor", "extra"], ["'extra'"]),
        (["doctor", "--devices", "tpu"], ["--devices", "'tpu'"]),
        (["top", "--count", "0"], ["--count", "'0'"]),
        (["top", "--count", "2.5"], ["--count", "'2.5'"]),
        (["top", "--interval", "500"], ["--interval", "'500'", "ambiguous"]),
        (["replay"], ["FILE"]),
        (["replay", "a", "b"], ["'b'"]),
        (["replay", "a", "--from", "-1"], ["--from", "'-1'"]),
        (["replay", "a", "--to", "soon"], ["--to", "'soon'"]),
        (["replay", "a", "--from", "2", "--to", "1"], ["--to", "--from"]),
        (["replay", "a", "--to", "0"], ["--to", "start"]),
        (["replay", "a", "--country", "Atlantis"], ["--country", "'Atlantis'"]),
    ],
    ids=" ".join,
)
def test_wrong_usage_is_named_in_one_line(no_meters, words, named):
    assert_refused(joulemark(no_meters, *words), 2, *named)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--intervl", "1"], ["'--intervl'", "--interval?"]),
        (["--gpu=0"], ["'--gpu'", "--gpus?"]),
        (["-json"], ["'-json'", "--json?"]),
        (["--output", "x"], ["'--output'", "--out?"]),
        (["--frobnicate"], ["'--frobnicate'", "run --help"]),
        (["--bad\nflag\x1b[2J"], ["--bad?flag"]),
        (["--json=yes"], ["--json", "'yes'"]),
        (["--out", "--json"], ["--out needs a value"]),
        (["--interval", "100"], ["--interval", "'100'", "100ms"]),
        (["--interval", "0"], ["--interval", "'0'"]),
        (["--interval", "nan"], ["--interval", "'nan'"]),
        (["--gpus", "zero"], ["--gpus", "'zero'"]),
        (["--devices", "gpus"], ["--devices", "'gpus'"]),
        (["--units", "0"], ["--units", "'0'"]),
        (["--units", "1,000"], ["--units", "'1,000'"]),
        (["--pue", "0.5"], ["--pue", "'0.5'"]),
        (["--co2-per-kwh", "-4"], ["--co2-per-kwh", "'-4'"]),
        (["--price-per-kwh", "cheap"], ["--price-per-kwh", "'cheap'"]),
        (["--label", ""], ["--label", "empty"]),
        (["--label", "x" * 300], ["--label", "too long"]),
        (["--plot", "power.png"], ["--plot", "'power.png'", "SVG"]),
        (["--record", "-"], ["--record", "'-'"]),
        (["--estimate", "--no-estimate"], ["--estimate", "--no-estimate"]),
    ],
    ids=lambda words: ascii(" ".join(words))[:40],
)
def test_wrong_usage_of_run_is_125_and_runs_nothing(no_meters, tmp_path, words, named):
    assert_refused(joulemark(no_meters, "run", *words, "--", "touch", "ran", cwd=tmp_path), 125, *named)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("words", [[], ["--"], ["--json"], ["--label"]], ids=" ".join)
def test_run_needs_a_command(no_meters, words):
    assert_refused(joulemark(no_meters, "run", *words), 125, "needs")


def test_flags_after_the_commands_first_word_are_the_commands(no_meters):
    done = joulemark(no_meters, "run", "printf", "[%s]", "--json", "--help", "--", "")
    assert (done.returncode, done.stdout) == (0, "[--json][--help][--][]")
