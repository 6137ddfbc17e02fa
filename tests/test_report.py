"""joulemark report: what a reader of the PDF, the Markdown and the text finds."""

import itertools
import random
import re
import shutil
import struct
import subprocess
import zlib
from xml.etree import ElementTree

import pytest

from harness import H100, assert_refused, joulemark, measure
from simulator import simload
from stored_runs import MARCH_2026, fill, phase, store_path, stored_run

pytestmark = pytest.mark.skipif(
    not (shutil.which("qpdf") and shutil.which("pdftotext")), reason="needs qpdf and poppler-utils"
)

UNITS = {"J": 1, "kJ": 1e3, "MJ": 1e6, "GJ": 1e9}
LEFT, RIGHT = 56, 539


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Report:
    def __init__(self, machine, folder, project, *words, **options):
        self.pdf = folder / "report.pdf"
        done = joulemark(
            machine, "report", "--pdf", self.pdf, "--markdown", "-", *words, "--", project, **options
        )
        assert done.returncode == 0, done.stderr
        output_of("qpdf", "--check", self.pdf)
        self.markdown, self.stderr = done.stdout, done.stderr
        self.text = " ".join(output_of("pdftotext", "-layout", self.pdf, "-").split())

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.text
            assert phrase in self.markdown.replace("|", "").replace("  ", " ")

    def energy(self, label):
        value, err, unit = re.search(rf"\*\*{label}:\*\* (\S+) ± (\S+) (\w+)", self.markdown).groups()
        return float(value) * UNITS[unit], float(err) * UNITS[unit]

    def pages(self):
        """The boxes of each page's words."""
        tree = ElementTree.fromstring(output_of("pdftotext", "-bbox", self.pdf, "-"))
        return [
            [[float(word.get(edge)) for edge in ("xMin", "yMin", "xMax", "yMax")] for word in page]
            for page in tree.iter("{http://www.w3.org/1999/xhtml}page")
        ]

    def assert_tidy(self):
        for words in self.pages():
            for index, (left, top, right, bottom) in enumerate(words):
                assert left > LEFT - 2 and right < RIGHT + 12 and top > 40 and bottom < 810
                for other in words[:index]:
                    across = min(right, other[2]) - max(left, other[0])
                    assert across < 1 or min(bottom, other[3]) - max(top, other[1]) < 2


@pytest.fixture
def report_of(no_meters, tmp_path):
    def make(runs, *words, project="p", **options):
        fill(no_meters, project, runs)
        return Report(no_meters, tmp_path, project, *words, **options)

    return make


def test_a_tracked_run_is_reported_without_its_arguments(h100, tmp_path):
    command = simload("500:0.4")
    result = measure(h100, "--track", "thesis", "--label", "solve", "--country", "FR", "--", *command)
    for words in ([], ["--run", "last"]):
        report = Report(h100, tmp_path, "thesis", *words)
        energy_j, err_j = report.energy("Measured energy")
        assert abs(energy_j - result["energy_j"]) <= err_j / 2
        assert result["energy_err_j"] <= err_j <= 2 * result["energy_err_j"] + 0.001
        report.says("thesis", "solve", H100, "whole_gpu", "Coverage", "Method", "Warnings", "Ember")
        assert "Figure 1." in report.text
        assert " est." not in report.text and "500:0.4" not in report.text + report.markdown
    fonts = output_of("pdffonts", report.pdf).splitlines()[2:]
    assert [line.split()[-5:-2] for line in fonts] == [["yes"] * 3] * 2


def test_estimates_are_totalled_apart_and_marked_everywhere(report_of):
    report = report_of(
        [
            stored_run("a", 1000, err_j=30, co2_g=10),
            stored_run("a", 3000, err_j=40, co2_g=30),
            stored_run("a", estimated_j=123.4, co2_g=1.234, summary={"load": phase(2, 77.7, 4)}),
            stored_run("both", 4000, 1000, err_j=120, co2_g=50),
        ]
    )
    report.says("8000 ± 130 J", "1100 ± 2200 J est.", "80.0 g", "plus 11 g est.", "Energy in 2 of 4 runs")
    report.says(
        "a 2 2000 J 50% 10.0 s 4000 ± 50 J", "a 1 120 J est.", "load 2 78 ± 2 J est.", "both 1 5000 J est."
    )
    assert "123.4" not in report.text and "9123" not in report.text


def test_a_mixed_run_without_meters_is_not_called_measured(report_of):
    report = report_of([{**stored_run("job", 900, 100), "meters": None, "energy_err_j": None}])
    report.says("1000 J est.")
    assert "Measured energy" not in report.text


def test_rounding_never_outweighs_the_error(report_of):
    draw = random.Random(1)
    truths = [(10 ** draw.uniform(-2, 10), 10 ** draw.uniform(-8, 0.5)) for _ in range(200)]
    report = report_of(stored_run(f"n{i}", j, err_j=j * share) for i, (j, share) in enumerate(truths))
    rows = re.findall(r"^\| n(\d+) \|.* (\S+) ± (\S+) (\w+) \|$", report.markdown, re.MULTILINE)
    assert len(rows) == len(truths)
    for number, value, err, unit in rows:
        truth_j, share = truths[int(number)]
        shown_j, err_j = float(value) * UNITS[unit], float(err) * UNITS[unit]
        assert abs(shown_j - truth_j) <= err_j / 2
        assert 0.999 * truth_j * share <= err_j <= max(2 * truth_j * share, 1e-5 * truth_j)


def test_whatever_weakens_a_total_is_said(report_of):
    lost = {
        "partial": True,
        "warnings": ["GPU 0 was lost.", "GPU 1 was lost."],
        "warning_codes": ["lost"] * 2,
    }
    job = {"coverage": 0.9499, "attribution": "sm_time", "attribution_j": {"sm_time": 60, "cpu_guess": 40}}
    report = report_of(
        [
            stored_run("a", 100, started_at=MARCH_2026),
            stored_run("overlaps", 100, started_at=MARCH_2026 + 5),
            stored_run("elsewhere", 100, started_at=MARCH_2026 + 6, host="node2"),
            stored_run("follows", 100, started_at=MARCH_2026 + 15, exit_code=3, **lost),
            stored_run("job", 100, **job),
            {**stored_run("blind", 1), "energy_j": None, "meters": [], "devices": {}},
        ]
    )
    report.says(
        "shared with another run or process in 1 of 6 runs", "failed in 1 of 6", "unmeasured in 1 of 6"
    )
    report.says("No energy could be read for 1 of 6", "under 95% in 1 of 6", "94.9%")
    report.says("GPU 0 was lost.", "GPU 1 was lost.", "sm_time 1 60.00 J", "cpu_guess 1 40.00 J")
    assert report.energy("Measured energy")[0] == 500


def test_ranks_are_shares_and_not_overlaps(report_of):
    ranks = [{"rank": rank, "ranks": 2} for rank in range(2)]
    report = report_of(stored_run("job", 50, started_at=MARCH_2026, cluster=rank) for rank in ranks)
    report.says("one rank's share of a job in 2 of 2 runs")
    assert "counted twice" not in report.text


def test_a_run_has_its_phases_steps_and_health(report_of):
    rows = [{"step": step, "steps": 1, "energy_per_step_j": 5, "energy_err_j": 1} for step in range(1000)]
    run = stored_run(
        "train",
        9000,
        summary={"forward": phase(200, 3000, 6)},
        steps={"count": 1000, "energy_j": 5000, "energy_per_step_j": 5, "rows": rows},
        gpu={"throttled_pct": 12, "throttle_reasons": ["thermal"]},
        uncounted={"psys": 9900},
    )
    report = report_of([run], "--run", "train")
    report.says(
        "forward 200 3000 ± 2 J 6.00 s 500 W 15.00 J 4%", "1,000", "12% of the time: thermal", "psys 9900 J"
    )
    assert "Energy of a step (J)" in report.text and run["id"] in report.text
    report.assert_tidy()


NAMES = [
    "größe-été",
    "Ελληνικά",
    "Привет",
    "训练模型",
    "こんにちは",
    "한국어",
    "हिन्दी",
    "🚀𠮷",
    "שלום",
    "مرحبا",
]


@pytest.mark.parametrize("has_fonts", [True, False])
def test_names_in_any_script_can_be_copied(report_of, no_meters, tmp_path, has_fonts):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    env = no_meters.env if has_fonts else {**no_meters.env, "FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    report = report_of([stored_run(name, 10) for name in NAMES], project="Thèse 论文 🚀", env=env)
    report.says("Thèse 论文 🚀", *NAMES)
    assert "Thèse 论文 🚀" in output_of("pdfinfo", report.pdf)
    assert has_fonts or "fonts-noto-cjk" in report.stderr


def missing_parts(font):
    """Of a TrueType font: the glyphs that are empty, though another starts with them."""
    entries = [struct.unpack_from(">4sIII", font, 12 + 16 * i) for i in range(font[5])]
    tables = {tag: font[start : start + length] for tag, _, start, length in entries}
    starts = [start for (start,) in struct.iter_unpack(">I", tables[b"loca"])]
    glyphs = [tables[b"glyf"][start:end] for start, end in itertools.pairwise(starts)]
    parts = {int.from_bytes(glyph[12:14], "big") for glyph in glyphs if glyph.startswith(b"\xff\xff")}
    assert parts
    return [part for part in parts if not glyphs[part]]


def test_letters_that_are_made_of_others_are_embedded_whole(report_of):
    name = "".join(map(chr, [*range(0x1F80, 0x1F90), *range(0x1EA4, 0x1EAC)])) + " مرحبا"
    pdf = report_of([stored_run(name, 10)], project=name).pdf.read_bytes()
    fonts = re.findall(rb"(?s)/Length1 [^>]*>>\s*stream\r?\n(.*?)endstream", pdf)
    assert [missing_parts(zlib.decompressobj().decompress(font)) for font in fonts] == [[], []]


def test_a_system_font_draws_what_the_built_in_one_lacks(report_of, no_meters, tmp_path):
    if not shutil.which("fc-list") or not output_of("fc-list", ":charset=4e00 8bad:outline=true"):
        pytest.skip("needs a font with Chinese, such as fonts-droid-fallback")

    def picture(name):
        fill(no_meters, name, [stored_run("a", 10)])
        report = Report(no_meters, tmp_path, name)
        assert report.stderr == ""
        return subprocess.run(["pdftoppm", "-l", "1", "-r", "40", report.pdf], capture_output=True).stdout

    assert picture("一") != picture("训")


def test_text_stays_text(report_of, no_meters):
    names = [r") Tj (\ %PDF", "%s%n", "'; DROP TABLE runs;--", "<b>x</b>|[a](b)*c*", "two\nlines\x1b[31m"]
    report = report_of([stored_run(name, 10) for name in names], project="`p` #")
    for name in [*names[:-1], "two?lines?[31m"]:
        assert name in report.text
    assert report.markdown.startswith("# Energy report: \\`p\\` # #\n")
    assert r"| &lt;b>x&lt;/b>\|\[a\](b)\*c\* |" in report.markdown
    assert "\x1b" not in joulemark(no_meters, "report", "`p` #").stdout


def test_long_names_stay_within_the_page(report_of):
    names = ["W" * 500, "训" * 170, "a/long/path/" * 40, "some words " * 45, "x-" * 250, "e\u0301" * 160, ""]
    summary = {name: phase(3, 5, 1) for name in names}
    runs = [stored_run(name, 1e9, 1e7, host=name, summary=summary, warnings=[name * 3]) for name in names]
    report = report_of(runs, project="M" * 128)
    report.assert_tidy()
    assert "W" * 500 in report.markdown


def test_many_runs_make_a_short_report(report_of):
    report = report_of(stored_run(f"n{i % 1000}", 1000 + i % 1000, err_j=2) for i in range(10_000))
    assert report.energy("Measured energy") == pytest.approx((14_995_000, 200))
    report.says(
        "10,000 runs", "Not listed: 800 names with less energy, together 11.20 MJ", "The latest 50 of"
    )
    assert len(report.pages()) <= 10
    report.assert_tidy()


def test_odd_values_from_an_upload_give_a_sound_file(report_of, no_meters, tmp_path):
    odd = [None, -1, 0, 1e308, 1e-308, "x", [], {}, [[1]], {"a": {"b": 1}}]
    runs = []
    for value in odd:
        row = dict.fromkeys(("step", "steps", "energy_per_step_j", "energy_err_j"), value)
        run = stored_run("odd", 1, summary={"p": dict.fromkeys(phase(1, 1, 1), value), "q": value})
        run["meters"].append(dict.fromkeys(run["meters"][0], value))
        runs.append({**run, "steps": {"count": 1, "rows": [row, value]}, "gpu": {"throttle_reasons": value}})
    report_of([*runs, stored_run("huge", 1e150, err_j=1e150), stored_run("nothing", 0, err_j=0)])
    for run in runs:
        assert not re.search(r"\b(nan|inf)\b", Report(no_meters, tmp_path, "p", "--run", run["id"]).text)


def test_a_run_is_chosen_by_name_id_or_age(no_meters):
    runs = [stored_run("a", 1, id="ab" * 16), stored_run("a", 2, id="ac" * 16), stored_run("b", 3)]
    fill(no_meters, "p", runs)
    for choice, run in [("a", 1), ("ab", 0), ("ac" * 16, 1), ("last", 2)]:
        assert runs[run]["id"] in joulemark(no_meters, "report", "p", "--run", choice).stdout
    fill(no_meters, "q", [stored_run("x", 1, id="ad" * 16), stored_run("x", 1, id="ae" * 16)])
    assert_refused(joulemark(no_meters, "report", "q", "--run", "a"), 1, "several")
    assert_refused(joulemark(no_meters, "report", "q", "--run", "ab"), 1, "no run", "joulemark runs")


def test_refusals_name_the_cure_and_lose_nothing(no_meters, tmp_path):
    kept = tmp_path / "kept.pdf"
    kept.write_text("old")
    assert_refused(joulemark(no_meters, "report", "p", "--pdf", kept), 1, "--track")
    fill(no_meters, "Thesis", [stored_run("a", 1)])
    fill(no_meters, "theirs", [stored_run("a", 1)], owner="ada")
    for words, named in [
        (["nothing", "--pdf", kept], "joulemark runs"),
        (["thesis"], "did you mean 'Thesis'"),
        (["theirs"], "--owner"),
        (["Thesis", "--pdf", tmp_path / "no" / "r.pdf"], "--pdf"),
        (["Thesis", "--pdf", kept, "--markdown", kept], "--markdown"),
        (["Thesis", "--pdf", store_path(no_meters)], "store"),
    ]:
        assert_refused(joulemark(no_meters, "report", *words), 1, named)
    assert kept.read_text() == "old"
    assert joulemark(no_meters, "report", "theirs", "--owner", "ada").stdout.startswith(
        "Energy report: theirs\n"
    )
