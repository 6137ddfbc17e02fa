"""calibrate, from typed figures, live logs and recordings."""

import json
import signal
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness import (
    JOULEMARK,
    ROOT,
    assert_refused,
    joulemark,
    json_of,
    measure,
    on_terminal,
    python,
    started,
)
from simulator import Machine, simload

EXPORTS = ROOT.parent / "shared/data/wall"
WALL_W = 1000


def calibrate(machine, *words, **options):
    return json_of(machine, "calibrate", *words, **options)


def rows(from_s, to_s, stamp=lambda at: f"{at:.3f}", cell=lambda _: WALL_W, step_s=0.1):
    instants = [from_s + n * step_s for n in range(round((to_s - from_s) / step_s) + 1)]
    return "".join(f"{stamp(at)};{cell(at)}\n" for at in instants)


def in_zone(hours):
    return lambda at: f"{datetime.fromtimestamp(at, timezone(timedelta(hours=hours))):%d.%m.%Y %H:%M:%S,%f}"


def assert_consistent(report):
    result = report["result"]
    assert report["wall_wh"] == pytest.approx(WALL_W * result["duration_s"] / 3600, rel=1e-3)
    assert report["meter_wh"] == pytest.approx(result["energy_j"] / 3600)
    assert report["share"] == pytest.approx(report["meter_wh"] / report["wall_wh"])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A recording of 2 s at 400 W, with its result."""
    path = tmp_path_factory.mktemp("recording") / "run.jsonl"
    with Machine("rtx4090") as machine:
        machine.load(400)
        time.sleep(0.3)
        result = measure(machine, "--record", path, "--", "sleep", 2)
    return path, result["started_at"], result["started_at"] + result["duration_s"]


@pytest.fixture
def log(tmp_path):
    def write(body, header="time;W\n"):
        (tmp_path / "wall.csv").write_text(header + body)
        return tmp_path / "wall.csv"

    return write


@pytest.mark.skipif(not EXPORTS.is_dir(), reason="the real exports are not here")
@pytest.mark.parametrize(
    ("name", "count", "span_s", "wh"),
    [
        ("ptdaemon-spl.txt", 50, 49.001, 0.16044),
        ("home-assistant-shelly.csv", 41, 93420.011, 605.72807),
        ("tuya-plug.csv", 180, 189, 56.36575),
        ("wattsup-serial.raw", 180, 179, 2.0775),
    ],
)
def test_real_exports_are_read_as_they_are(no_meters, name, count, span_s, wh):
    report = calibrate(no_meters, "--wall-csv", EXPORTS / name, "--check")
    assert (report["rows"], report["share"]) == (count, None)
    assert report["duration_s"] == pytest.approx(span_s, abs=1e-4)
    assert report["wall_wh"] == pytest.approx(wh, abs=1e-5)


def test_check_prints_rows_span_and_energy(no_meters):
    done = joulemark(no_meters, "calibrate", "--wall-csv", "-", "--check", input="s,power\n0,360\n60,360\n")
    assert done.returncode == 0
    for part in ("2 rows of column 'power' in W", "60.0 s", "6.000 Wh"):
        assert part in done.stdout
    assert "names no unit, and was read as W" in done.stderr


def test_a_recording_pairs_with_a_later_export(no_meters, recorded, log, tmp_path):
    path, start, end = recorded
    wall = log(rows(start - 5, end + 5, cell=lambda at: WALL_W if start - 1 < at < end + 1 else 90))
    report = calibrate(no_meters, "--wall-csv", wall, "--recording", path, "--out", tmp_path / "out.json")
    assert_consistent(report)
    assert report["share"] == pytest.approx(0.4, abs=max(0.02, 2 * report["share_err"]))
    assert f"Share   {100 * report['share']:.1f}% of the wall's energy, +/- " in report["stderr"]
    assert json.loads((tmp_path / "out.json").read_text())["share"] == report["share"]


def test_a_running_total_gives_the_same(no_meters, recorded, log):
    path, start, end = recorded
    body = rows(start - 1, end + 1, cell=lambda at: f"{12 + (at - start) / 3600:.9f}".replace(".", ","))
    assert_consistent(calibrate(no_meters, "--wall-csv", log(body, "time;kWh\n"), "--recording", path))


def test_times_without_a_zone_are_local_unless_told(no_meters, recorded, log):
    path, start, end = recorded
    words = ["--wall-csv", log(rows(start - 1, end + 1, in_zone(9))), "--recording", path]
    report = calibrate(no_meters, *words, env={"TZ": "JST-9"})
    assert_consistent(report)
    assert "read as local time (+0900)" in report["stderr"]
    elsewhere = {"TZ": "UTC"}
    done = joulemark(no_meters, "calibrate", *words, env=elsewhere)
    assert_refused(done, 1, "does not cover the run", "--wall-zone")
    for zone in ("+09:00", "Asia/Tokyo"):
        assert_consistent(calibrate(no_meters, *words, "--wall-zone", zone, env=elsewhere))


def test_a_short_log_names_the_part_that_it_covers(no_meters, recorded, log):
    path, start, _ = recorded
    words = ["--wall-csv", log(rows(start + 0.45, start + 1.55)), "--recording", path]
    done = joulemark(no_meters, "calibrate", *words)
    assert_refused(done, 1, "does not cover the run", "--from 0.5 --to 1.5")
    report = calibrate(no_meters, *words, "--from", 0.5, "--to", 1.5)
    assert_consistent(report)
    assert report["duration_s"] == pytest.approx(1)


def test_a_log_without_dates_needs_its_start(no_meters, recorded, log):
    path, start, _ = recorded
    words = ["--wall-csv", log(rows(0, 60), "seconds;W\n"), "--recording", path]
    assert_refused(joulemark(no_meters, "calibrate", *words), 1, "no dates", "--wall-start")
    for given in ("run", datetime.fromtimestamp(start - 1, timezone.utc).isoformat()):
        assert_consistent(calibrate(no_meters, *words, "--wall-start", given))


def test_a_gap_matters_only_within_the_run(no_meters, recorded, log):
    path, start, end = recorded
    before = rows(start - 30, start - 20)
    words = ["--recording", path, "--wall-csv"]
    assert_consistent(calibrate(no_meters, *words, log(before + rows(start - 1, end + 1))))
    done = joulemark(no_meters, "calibrate", *words, log(before + rows(end, end + 1)))
    assert_refused(done, 1, "gap", "--wall-max-gap")


@pytest.mark.parametrize(
    ("wh", "codes"), [("0.555", []), ("1", ["wall_coarse"]), ("0.0001000kWh", ["share_implausible"])]
)
def test_a_typed_figure_is_judged(no_meters, recorded, wh, codes):
    report = calibrate(no_meters, "--wall-wh", wh, "--recording", recorded[0])
    assert report["warning_codes"] == codes


def test_a_cut_recording_gives_a_lower_bound(no_meters, recorded, tmp_path):
    lines = recorded[0].read_text().splitlines(keepends=True)
    (tmp_path / "cut").write_text("".join(lines[: len(lines) * 2 // 3]))
    report = calibrate(no_meters, "--wall-wh", 0.555, "--recording", tmp_path / "cut")
    assert report["partial"]
    assert "Share   at least" in report["stderr"]


def test_an_estimate_has_no_share(no_meters, tmp_path):
    done = joulemark(no_meters, "calibrate", "--wall-wh", 1, "--", "touch", "ran", cwd=tmp_path)
    assert_refused(done, 1, "estimate")
    assert not (tmp_path / "ran").exists()
    measure(no_meters, "--record", tmp_path / "run", "--", "true")
    done = joulemark(no_meters, "calibrate", "--wall-wh", 1, "--recording", tmp_path / "run")
    assert (done.returncode, done.stdout) == (1, "")
    assert "is an estimate" in done.stderr


def test_totals_are_asked_for_around_a_command_that_keeps_its_input(h100):
    code = "import os; assert os.read(0, 4) == b'own\\n'"
    report = calibrate(h100, "--wall-wh", "--", *python(code), input="3.215 kWh\nown\n3227,5\n")
    assert report["wall_wh"] == pytest.approx(12.5)
    assert report["wall_err_wh"] == pytest.approx(0.1)


def test_on_a_terminal_a_wrong_total_is_asked_for_again(h100):
    with on_terminal(h100, [JOULEMARK, "calibrate", "--wall-wh"]) as process:
        for when, answer in [("start", "twelve"), ("start", "12.0"), ("end", "11"), ("end", "12.5")]:
            process.terminal.expect(f"running total at the {when}")
            process.terminal.type(answer + "\n")
        process.terminal.expect(r"Wall    0\.500 Wh")
        assert process.wait() == 0


def test_ctrl_c_at_a_question_ends_it(h100):
    with started(h100, [JOULEMARK, "calibrate", "--wall-wh", "--duration", 60]) as process:
        process.err.expect("at the start")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1


def test_a_live_log_may_lag_behind_the_run(h100, log):
    wall = log("")
    begun = time.time()
    command = [JOULEMARK, "calibrate", "--json", "--wall-csv", wall, "--duration", "1h"]
    with started(h100, command) as process:
        process.err.expect("measuring for")
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        process.err.expect("waiting up to")
        with wall.open("a") as file:
            file.write(rows(begun, time.time() + 1))
        assert_consistent(json.loads(process.out.drain()))


def test_a_failed_command_still_gets_its_figures(h100, log):
    wall = log(rows(time.time() - 1, time.time() + 200, step_s=1))
    command = ["sh", "-c", " ".join(simload("500:0.3")) + "; exit 3"]
    done = joulemark(h100, "calibrate", "--json", "--wall-csv", wall, *command)
    assert done.returncode == 1
    assert_consistent(json.loads(done.stdout))
    assert "status 3" in done.stderr


@pytest.mark.parametrize(("name", "cause"), [("absent.csv", "start the logger"), ("wall.csv", "--wall-unit")])
def test_a_bad_log_is_refused_before_the_command_runs(h100, log, tmp_path, name, cause):
    log(rows(0, 1), "time;value\n")
    done = joulemark(h100, "calibrate", "--wall-csv", name, "--", "touch", "ran", cwd=tmp_path)
    assert_refused(done, 1, name, cause)
    assert not (tmp_path / "ran").exists()


def test_the_log_is_never_overwritten(no_meters, log):
    wall = log(rows(0, 1))
    done = joulemark(no_meters, "calibrate", "--wall-csv", wall, "--check", "--out", wall)
    assert_refused(done, 1, "the wall meter's log")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--duration 1", "one of --wall-wh"),
        ("--wall-wh 1 --wall-csv f --duration 1", "only one"),
        ("--wall-wh 1", "--duration"),
        ("--wall-wh 1 --duration 1 true", "only one"),
        ("--wall-wh 0 --duration 1", "above 0"),
        ("--wall-wh -2 --duration 1", "not an energy"),
        ("--wall-wh 1,234 --duration 1", "decimals or thousands"),
        ("--wall-wh 1 --duration 0", "--duration"),
        ("--wall-wh 1 --check", "--wall-csv"),
        ("--wall-wh 1 --duration 1 --from 1", "--recording"),
        ("--wall-wh 1 --duration 1 --wall-unit W", "--wall-csv"),
        ("--wall-wh 1 --recording f --gpus 0", "--gpus"),
        ("--wall-csv f --check --wall-unit V", "'V'"),
        ("--wall-csv f --check --wall-rows x", "sampled|held"),
        ("--wall-csv f --check --wall-zone Mars/Olympus", "Mars/Olympus"),
        ("--wall-csv f --check --wall-start 1/2/2025", "--wall-start"),
    ],
)
def test_wrong_usage(no_meters, words, cause):
    assert_refused(joulemark(no_meters, "calibrate", *words.split()), 2, cause)


def test_the_manual_has_every_flag(no_meters):
    text = joulemark(no_meters, "calibrate", "--help").stdout
    flags = {line.split()[0] for line in text.splitlines() if line.startswith("  --")}
    manual = (ROOT / "docs/calibration.md").read_text()
    assert {flag for flag in flags if f"`{flag}" not in manual} == set()


@pytest.mark.parametrize(
    ("row", "watts", "usual_w", "is_spike"),
    [(60, 65535, 1000, True), (10, 65535, 1000, False), (60, 2000, 1, False), (60, 9000, 8000, False)],
)
def test_a_lone_spike_within_the_run_is_named(no_meters, recorded, log, row, watts, usual_w, is_spike):
    path, from_s, _ = recorded
    body = "".join(f"{from_s - 5 + n / 10:.3f};{watts if n == row else usual_w}\n" for n in range(100))
    report = calibrate(no_meters, "--wall-csv", log(body), "--recording", path)
    assert ("wall_spike" in report["warning_codes"]) == is_spike
    assert (f"line {row + 2} reads {watts} W" in report["stderr"]) == is_spike
