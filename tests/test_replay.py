"""Recordings, and the plots made from them."""

import json
import re
import shutil
import xml.etree.ElementTree as ElementTree
from types import SimpleNamespace

import pytest

from harness import (
    H100,
    JOULEMARK,
    assert_refused,
    assert_true_to,
    joulemark,
    json_of,
    measure,
    python,
    started,
    summary_of,
    wait_until,
)
from simulator import Machine, server, simload

SVG = "{http://www.w3.org/2000/svg}"
LABEL = '<b>&"phase" é\x01\ufffe'


@pytest.fixture(scope="module")
def recorded(known_cards, tmp_path_factory):
    """A run of a GPU and a CPU: high, idle, lower."""
    folder = tmp_path_factory.mktemp("recorded")
    path, plot = folder / "run.jsonl", folder / "run.svg"
    with Machine(zones=server()) as machine:
        shutil.copytree(known_cards, machine.home, dirs_exist_ok=True)
        load = simload("600:1", "0:0.5", "300:1")
        result = measure(machine, "--record", path, "--plot", plot, "--label", LABEL, "--units", 50, *load)
        yield SimpleNamespace(machine=machine, path=path, plot=plot, result=result)


def texts_of(plot):
    return [element.text or "" for element in ElementTree.parse(plot).iter(f"{SVG}text")]


def plotted_joules(plot):
    """The area of each series, read off the picture by its axes' own labels."""
    root = ElementTree.parse(plot).getroot()

    def units_per_pixel(anchor, coordinate):
        ticks = [
            (float(text.get(coordinate)), float(text.text))
            for text in root.iter(f"{SVG}text")
            if text.get("text-anchor") == anchor and re.fullmatch(r"[\d.]+", text.text)
        ]
        return (ticks[-1][1] - ticks[0][1]) / abs(ticks[-1][0] - ticks[0][0])

    def pixels(outline):
        area = x = y = 0.0
        for move, first, second in re.findall(r"([MVH])([\d.]+)(?: ([\d.]+))?", outline):
            if move == "H":
                area -= (float(first) - x) * y
            x = x if move == "V" else float(first)
            y = y if move == "H" else float(second or first)
        return area

    scale = units_per_pixel("middle", "x") * units_per_pixel("end", "y")
    return [pixels(path.get("d")) * scale for path in root.iter(f"{SVG}path") if path.get("class") == "area"]


def test_a_replay_gives_the_same_result_on_a_machine_without_meters(recorded, no_meters):
    replayed, live = json_of(no_meters, "replay", recorded.path), recorded.result
    for field in ("energy_j", "duration_s", "avg_w", "peak_w", "devices", "energy_per_unit_j"):
        assert replayed[field] == pytest.approx(live[field], rel=1e-4), field
    assert replayed["started_at"] == pytest.approx(live["started_at"], abs=1e-3)
    for field in ("name", "host", "source", "exit_code", "units", "warnings", "partial", "final", "gpu"):
        assert replayed[field] == live[field], field
    assert summary_of(replayed["stderr"])["total"] == summary_of(live["stderr"])["total"]


def test_parts_are_true_and_add_up(recorded, no_meters):
    windows = [["--to", "0.75"], ["--from", "750ms", "--to", "2"], ["--from", "2s"]]
    parts = [json_of(no_meters, "replay", *window, recorded.path) for window in windows]
    assert [part["duration_s"] for part in parts[:2]] == pytest.approx([0.75, 1.25])
    assert parts[1]["started_at"] == pytest.approx(recorded.result["started_at"] + 0.75, abs=1e-3)
    assert sum(part["energy_j"] for part in parts) == pytest.approx(recorded.result["energy_j"], rel=0.005)
    for part in parts:
        assert_true_to(part, recorded.machine.true_energy(part, "gpu", "cpu0", "dram0"), 0.05)
        assert part["energy_per_unit_j"] is None


def test_a_part_past_the_end_is_refused_or_cut_with_a_warning(recorded, no_meters):
    assert_refused(joulemark(no_meters, "replay", recorded.path, "--from", "1h"), 1, "lasts only")
    cut = json_of(no_meters, "replay", recorded.path, "--to", "1h")
    assert cut["duration_s"] == pytest.approx(recorded.result["duration_s"])
    assert "range_cut" in cut["warning_codes"]


def test_co2_and_cost_can_be_added_afterwards(recorded, no_meters, tmp_path):
    flags = ["--co2-per-kwh", 360, "--price-per-kwh", 36, "--out", tmp_path / "again.json"]
    assert joulemark(no_meters, "replay", recorded.path, *flags).returncode == 0
    result = json.loads((tmp_path / "again.json").read_text())
    assert (result["co2_g"], result["cost"]) == pytest.approx(
        (result["energy_j"] / 1e4, result["energy_j"] / 1e5)
    )


def test_a_recording_survives_kill_9(h100, tmp_path):
    path = tmp_path / "run.jsonl"

    def holds_a_second():
        done = joulemark(h100, "replay", "--json", path)
        return done.returncode == 0 and json.loads(done.stdout)["duration_s"] > 1

    with started(h100, [JOULEMARK, "run", "--record", path, *simload("500:100")]):
        wait_until(holds_a_second)
    result = json_of(h100, "replay", path)
    assert_true_to(result, h100.true_energy(result), 0.05)
    assert result["exit_code"] is None
    assert result["warnings"][0] in result["stderr"]


def test_a_recording_cut_at_any_byte_gives_no_more_than_the_whole(recorded, no_meters, tmp_path):
    data, cut = recorded.path.read_bytes(), tmp_path / "cut.jsonl"
    energies = []
    for length in range(0, len(data), len(data) // 23):
        cut.write_bytes(data[:length])
        done = joulemark(no_meters, "replay", "--json", "--plot", tmp_path / "cut.svg", cut)
        if done.returncode == 0:
            energies.append(json.loads(done.stdout)["energy_j"] or 0)
        else:
            assert not energies
            assert_refused(done, 1, "cut.jsonl")
    assert 0.5 < max(energies) / recorded.result["energy_j"] < 1.1


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data + b"\n\n",
    ],
    ids=["CRLF", "BOM", "blank lines"],
)
def test_a_recording_that_an_editor_saved(recorded, no_meters, tmp_path, change):
    (tmp_path / "saved.jsonl").write_bytes(change(recorded.path.read_bytes()))
    replayed = json_of(no_meters, "replay", tmp_path / "saved.jsonl")
    assert replayed["energy_j"] == pytest.approx(recorded.result["energy_j"], rel=1e-4)


@pytest.mark.parametrize(
    "content", [b"", b"hello\n", b'{"schema": 1, "energy_j": 5}\n', bytes(range(256))], ids=len
)
def test_what_is_no_recording_is_refused(no_meters, tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    assert_refused(joulemark(no_meters, "replay", "other", cwd=tmp_path), 1, "other")


def test_a_missing_recording_or_a_folder_is_named(no_meters, tmp_path):
    assert_refused(joulemark(no_meters, "replay", "absent.jsonl"), 1, "absent.jsonl", "No such file")
    assert_refused(joulemark(no_meters, "replay", tmp_path), 1, str(tmp_path))


@pytest.mark.parametrize("flag", ["--out", "--plot"])
def test_the_recording_is_never_overwritten(recorded, no_meters, flag):
    before = recorded.path.read_bytes()
    assert_refused(joulemark(no_meters, "replay", recorded.path, flag, recorded.path), 1, flag, "recording")
    assert recorded.path.read_bytes() == before


def test_an_output_that_fails_is_a_failure(recorded, no_meters):
    assert joulemark(no_meters, "replay", recorded.path, "--out", "/dev/full").returncode == 1


def test_the_plots_areas_are_the_devices_joules(recorded):
    joules = sorted(recorded.result["devices"].values())
    assert sorted(plotted_joules(recorded.plot)) == pytest.approx(joules, rel=0.05, abs=2)


def test_the_plot_escapes_its_text_and_names_axes_and_devices(recorded):
    texts = texts_of(recorded.plot)
    assert {'<b>&"phase" é??', "Time (s)", "Power, stacked (W)"} <= set(texts)
    assert f"{H100}: {recorded.result['devices'][H100]:.0f} J" in texts
    assert "estimate" not in recorded.plot.read_text()


def test_a_plot_of_a_part_shows_that_part_at_its_own_times(recorded, no_meters, tmp_path):
    plot = tmp_path / "part.svg"
    part = json_of(no_meters, "replay", recorded.path, "--from", 1.2, "--to", 2.2, "--plot", plot)
    assert sum(plotted_joules(plot)) == pytest.approx(part["energy_j"], rel=0.1)
    assert {"1.2", "2.2"} <= set(texts_of(plot))


def test_an_estimate_stays_marked_in_a_replay_and_its_plot(no_meters, tmp_path):
    live = measure(no_meters, "--record", tmp_path / "run.jsonl", *python("sum(range(10_000_000))"))
    replayed = json_of(no_meters, "replay", tmp_path / "run.jsonl", "--plot", tmp_path / "run.svg")
    assert replayed["source"] == summary_of(replayed["stderr"])["source"] == "estimated"
    assert replayed["energy_j"] == pytest.approx(live["energy_j"], rel=1e-4)
    assert "Estimated power (W)" in texts_of(tmp_path / "run.svg")
    assert 'fill="url(#estimated' in (tmp_path / "run.svg").read_text()


def test_a_fault_replays_as_it_happened(h100, tmp_path):
    load = simload("500:0.5", "--set", "gpu0.lost=1", "500:1")
    live = measure(h100, "--record", tmp_path / "run.jsonl", *load)
    replayed = json_of(h100, "replay", tmp_path / "run.jsonl", "--plot", tmp_path / "run.svg")
    assert (replayed["partial"], replayed["warning_codes"]) == (True, live["warning_codes"])
    assert replayed["energy_j"] == pytest.approx(live["energy_j"], rel=1e-4)
    assert any("partial" in text for text in texts_of(tmp_path / "run.svg"))
