"""History, exports and Compare runs, as the page gets them."""

import csv
import io
import shlex
import statistics
from urllib.parse import unquote

import pytest
from scipy.stats import mannwhitneyu

from harness import json_of
from server_rig import AWKWARD, START, Server, make_run, make_runs, serving
from simulator import simload


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as running:
        yield running


def rows_of(reply):
    assert reply.status == 200, reply.data
    return list(csv.DictReader(io.StringIO(reply.data.decode("utf-8-sig"), newline="")))


def names_found(server, **query):
    return [run["name"] for run in server.get("runs", project="p", **query)["runs"]]


def compare(server, a="base", b="hst"):
    return server.get("compare", project="p", a=a, b=b)


def test_totals_say_what_they_are_made_of(server):
    server.upload(
        [
            make_run(energy_j=10, co2_g=3),
            make_run(energy_j=20, source="estimated"),
            make_run(energy_j=40, coverage=0.94, started_at=START + 86400),
            {**make_run(project="unmeasured"), "energy_j": None},
        ]
    )
    project = server.get("project", project="p")
    wanted = {
        "energy_j": 70,
        "co2_g": 3,
        "co2_runs": 1,
        "cost": None,
        "estimated_runs": 1,
        "low_coverage_runs": 1,
    }
    assert {key: project[key] for key in wanted} == wanted
    assert [(day["date"], day["energy_j"]) for day in project["days"]] == [
        ("2026-01-02", 40),
        ("2026-01-01", 30),
    ]
    listed = server.get("projects")["projects"]
    assert [(it["name"], it["energy_j"]) for it in listed] == [("p", 70), ("unmeasured", None)]


@pytest.mark.parametrize("search", [{}, {"search": "RUN"}], ids=str)
def test_pages_of_history_skip_and_repeat_nothing(server, search):
    runs = server.upload([make_run(f"run {i % 3}", started_at=START + i // 4 / 3) for i in range(14)])
    seen, place = [], {}
    while place is not None:
        page = server.get("runs", project="p", limit=3, **search, **place)
        seen += [run["id"] for run in page["runs"]]
        place = page["next"] and {"before": page["next"]}
    assert seen == [run["id"] for run in reversed(runs)]


def test_search_is_literal_and_folds_case_in_any_script(server):
    server.upload([make_run(name) for name in AWKWARD])
    for search, index in [("éLOÏSE", 4), ("ωΜΈΓΑ", 4), ("実験", 4), ("%", 3), ("_", 3), ("'); drop", 1)]:
        assert names_found(server, search=search) == [AWKWARD[index]]
    assert names_found(server, search="' OR 1=1 --") == names_found(server, search="x" * 600) == []


def test_search_among_many_names(server):
    server.upload([make_run(f"Run {i}" if i % 50 else "other", started_at=START + i) for i in range(210)])
    assert names_found(server, search="run", limit=10)[-2:] == ["Run 201", "Run 199"]


def test_bad_queries_are_named(server):
    server.upload([make_run()])
    for path, status, named in [
        ("runs", 400, "project"),
        ("runs?project=p&limit=0", 400, "limit"),
        ("runs?project=p&before=1", 400, "before"),
        ("runs?project=p%00x", 400, "NUL"),
        ("runs?project", 400, "NAME=VALUE"),
        ("runs?project=%ff", 404, "no project"),
        ("compare?project=p&a=train", 400, "two different"),
        ("compare?project=p&a=train&b=train", 400, "two different"),
        ("compare?project=p&a=train&b=typo", 404, "typo"),
        ("../../assets/../../etc/passwd", 404, "nothing"),
    ]:
        reply = server.ask(f"/api/v1/{path}")
        assert (reply.status, named in reply.json["error"]) == (status, True), (path, reply.data)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_csv(server, text):
    phase = {"count": 2, "total_energy_j": 7.5, "energy_j": {"median": 3.75}, "warning_codes": ["a", text]}
    run = server.upload([make_run(text, project=text, host=text, summary={text: phase})])[0]
    cell = "'" + text if text.startswith("=") else text
    reply = server.ask("/api/v1/runs.csv", project=text)
    [row] = rows_of(reply)
    assert (row["project"], row["name"], row["host"], row["energy_j"]) == (cell, cell, cell, "100")
    assert unquote(reply.headers["Content-Disposition"].partition("''")[2]) == f"{text} runs.csv"
    [row] = rows_of(server.ask(f"/api/v1/runs/{run['id']}/phases.csv"))
    assert (row["phase"], row["energy_j_median"], row["warning_codes"]) == (cell, "3.75", f"a {text}")


def test_csv_follows_the_search_and_holds_runs_of_any_size(server):
    server.upload([make_run(f"big {i}", padding="x" * 3_000_000) for i in range(4)] + [make_run("small")])
    assert server.get("runs", project="p")["next"] is not None
    rows = rows_of(server.ask("/api/v1/runs.csv", project="p", search="big"))
    assert sorted(row["name"] for row in rows) == [f"big {i}" for i in range(4)]


def test_estimated_steps_are_labelled_in_csv(server):
    steps = {"rows": [{"step": 10, "steps": 5, "energy_per_step_j": 2.5}]}
    run = server.upload([make_run(source="estimated", steps=steps)])[0]
    [row] = rows_of(server.ask(f"/api/v1/runs/{run['id']}/steps.csv"))
    assert (row["step"], row["energy_per_step_j"], row["source"]) == ("10", "2.5", "estimated")


def test_each_limit_is_a_row_with_the_right_statistics(server):
    sides = {
        limit: [
            server.upload(make_runs(f"{name} @ {limit}% power", j * limit))
            for name, j in [("base", 10), ("hst", 8)]
        ]
        for limit in (70, 100, 85)
    }
    server.upload([make_run(name) for name in ("hst2 @ 70% power", "hst @ 70 apples", "hst @ 1 @ 70% power")])
    comparison = compare(server)
    assert [block["limit_pct"] for block in comparison["blocks"]] == [100, 85, 70]
    for block in comparison["blocks"]:
        base, hst = ([run["energy_j"] for run in runs] for runs in sides[block["limit_pct"]])
        versus = block["commands"][1]["vs_baseline"]
        change = 100 * (statistics.median(hst) / statistics.median(base) - 1)
        assert versus["energy_change_pct"] == pytest.approx(change)
        assert versus["energy_p"] == pytest.approx(mannwhitneyu(base, hst).pvalue)
        assert versus["headline"].startswith(f"hst used {-change:.1f}% less energy than base (p = 0.008)")
        assert versus["headline"] in comparison["markdown"]
    assert comparison["warnings"] == []
    assert comparison["least_energy"][0]["sentence"].startswith(
        "base used least energy at the 70% power limit"
    )


def test_a_tracked_comparison_gets_the_command_lines_verdicts(h100):
    commands = (shlex.join(simload(f"{watts}:0.1")) for watts in (500, 300))
    words = (
        "--track",
        "p",
        "--names",
        "base,hst",
        "--runs",
        2,
        "--warmup",
        0,
        "--limits",
        "100,70",
        *commands,
    )
    printed = json_of(h100, "compare", *words)
    with Server(h100.home).running() as server:
        shown = compare(server)
    assert (shown["warnings"], len(shown["blocks"])) == (printed["warnings"], 2)
    for ours, theirs in zip(shown["blocks"], printed["blocks"]):
        for key in ("headline", "energy_p", "time_p", "energy_change_pct", "energy_change_ci_pct"):
            wanted = theirs["commands"][1]["vs_baseline"][key]
            assert ours["commands"][1]["vs_baseline"][key] == pytest.approx(wanted)


def test_locks_are_rows_too_and_one_setting_can_be_chosen(server):
    settings = ["", "72.5% power", "1590 MHz locked", "70% power, 1590 MHz locked"]
    for name in ("base", "hst"):
        for i, setting in enumerate(settings):
            server.upload(
                make_runs(f"{name} @ {setting}" if setting else name, 100 - 10 * i, count=4 if i else 2)
            )
    comparison = compare(server)
    assert [block["setting"] for block in comparison["blocks"]] == settings
    assert [text.partition(":")[0] for text in comparison["warnings"]] == ["At the default setting"]
    assert comparison["least_energy"] == []
    [block] = compare(server, "hst", "hst @ 1590 MHz locked")["blocks"]
    assert block["setting"] == ""
    assert block["commands"][1]["vs_baseline"]["energy_change_pct"] == pytest.approx(-20, abs=2)


@pytest.mark.parametrize(
    ("fields", "codes", "verdict"),
    [
        ({"card": "NVIDIA A100"}, ["hardware_differs"], "less"),
        ({"hardware": {"cpu_model": "EPYC"}}, ["hardware_differs"], "less"),
        ({"host": "node2"}, ["machine_differs"], "less"),
        ({"attribution": "cpu_time"}, ["attribution_differs"], "less"),
        ({"coverage": 0.9}, ["low_coverage"], "less"),
        ({"gpu": {"temp_start_c": 60}}, ["start_temperature_differs"], "less"),
        ({"cluster": {"rank": 0, "ranks": 8}}, ["rank_shares"], "less"),
        ({"source": "estimated"}, [], "none"),
    ],
    ids=str,
)
def test_what_is_unfair_is_said(server, fields, codes, verdict):
    server.upload(make_runs("base", 100) + make_runs("hst", 80, **fields))
    comparison = compare(server)
    assert comparison["warning_codes"] == codes
    assert comparison["markdown"].count("- Warning: ") == len(codes)
    assert comparison["blocks"][0]["commands"][1]["vs_baseline"]["verdict"] == verdict


def test_failed_runs_are_left_out(server):
    server.upload(make_runs("base", 100) + make_runs("hst", 100) + make_runs("hst", 1, count=6, exit_code=1))
    comparison = compare(server)
    assert comparison["warnings"] == ["6 of the runs ended with an error, and are left out."]
    assert comparison["blocks"][0]["commands"][1]["energy_j"]["min"] > 90


def test_names_with_no_setting_in_common_get_no_verdict(server):
    server.upload(make_runs("base", 100) + make_runs("hst @ 70% power", 80))
    comparison = compare(server)
    assert comparison["warning_codes"] == ["no_shared_setting"]
    assert [block["commands"][1]["vs_baseline"]["verdict"] for block in comparison["blocks"]] == ["none"] * 2


def test_using_only_the_latest_runs_is_said(server):
    server.upload(
        make_runs("base", 100) + make_runs("hst", 80, count=50) + [make_run("hst", 1, started_at=0)]
    )
    comparison = compare(server)
    assert comparison["blocks"][0]["commands"][1]["energy_j"]["min"] > 70
    assert "latest 50 runs" in comparison["markdown"]
    assert "55 of the 56" in comparison["warnings"][0]


def test_a_side_whose_runs_all_failed_gets_no_word_on_time(server):
    server.upload(make_runs("base", 100) + make_runs("hst", 1, exit_code=1))
    assert "as one of them has no finished run**" in compare(server)["markdown"]


@pytest.mark.parametrize(("card", "devices"), [("NVIDIA H100", "NVIDIA H100"), ("NVIDIA A100", "")])
def test_devices_are_named_only_if_both_sides_had_them(server, card, devices):
    server.upload(make_runs("base", 100) + make_runs("hst", 80, card=card))
    comparison = compare(server)
    assert comparison["devices"] == devices
    assert ("Devices: " in comparison["markdown"]) == bool(devices)


def test_the_start_of_an_id_finds_its_run_unless_it_could_be_another(server):
    ids = ["a" * 8 + "0" * 24, "a" * 8 + "1" * 24, "b" * 32]
    server.upload([make_run(id=it) for it in ids])
    assert server.get("runs/" + "b" * 8)["id"] == ids[2]
    assert server.get("runs/" + ids[1][:9])["id"] == ids[1]
    assert [server.ask(f"/api/v1/runs/{it}").status for it in ("a" * 8, "b" * 7)] == [404, 404]
    assert server.ask("/api/v1/runs/" + "b" * 8, key=server.add_key("bob")).status == 404


def test_the_phases_of_an_agent_are_no_gap_in_the_total(server):
    run = {key: make_run()[key] for key in ("schema", "id", "project", "source", "started_at", "duration_s")}
    summary = {"update": {"count": 1, "total_energy_j": 5, "total_duration_s": 1}}
    server.upload([{**run, "name": "phases", "energy_j": None, "summary": summary}])
    project = server.get("project", project="p")
    assert (project["energy_j"], project["partial_runs"]) == (None, 0)
    assert "phases only" in server.command("runs").stdout
    report = " ".join(server.command("report", "p", "--owner", "ada").stdout.split())
    assert "in the runs of its jobs" in report and "No energy could be read" not in report


def as_job(run):
    return {key: value for key, value in run.items() if key != "meters"}


def test_jobs_on_other_cards_are_different_hardware(server):
    server.upload(map(as_job, make_runs("base", 100) + make_runs("hst", 80, card="NVIDIA A100")))
    assert compare(server)["warning_codes"] == ["hardware_differs"]


def test_codecarbon_tells_the_devices_of_a_job_apart(server):
    devices = {"GPU 0 NVIDIA H100": 70, "CPU package 0": 20, "DRAM 0": 10}
    server.upload([as_job(make_run(duration_s=1, devices=devices, gpu_energy_j=70, cpu_energy_j=30))])
    (row,) = csv.DictReader(io.StringIO(server.command("runs", "--codecarbon", "-").stdout))
    assert [row[key] for key in ("cpu_power", "ram_power", "gpu_model")] == ["20", "10", "1 x NVIDIA H100"]
