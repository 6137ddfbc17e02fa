"""joulemark merge on files whose true sum is known by construction."""

import json
import random

import pytest

from harness import assert_refused, joulemark, json_of, summary_of

EPOCH = 1_700_000_000
CARD = "GPU 0 NVIDIA H100 80GB HBM3"


def meter(id, joules, name=CARD, **more):
    return {"id": id, "name": name, "method": "counter", "energy_j": joules, "energy_err_j": 3, **more}


def result(host, *meters, start=0, seconds=10, **more):
    return {
        "schema": 1,
        "name": "train",
        "host": host,
        "started_at": EPOCH + start,
        "duration_s": seconds,
        "energy_j": sum(each["energy_j"] for each in meters),
        "source": "measured",
        "meters": meters,
        **more,
    }


def rank(number, ranks, host, nodes=None, start=0, **cluster):
    place = {"job": "7", "step": "0", "rank": number, "ranks": ranks, "node_list": nodes, **cluster}
    return result(host, meter(f"card-{number}", 100), start=start, peak_w=20, cluster=place)


@pytest.fixture
def save(tmp_path):
    def write(*results):
        paths = [tmp_path / f"{n}.json" for n in range(len(results))]
        for path, content in zip(paths, results):
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return paths

    return write


@pytest.fixture
def merge(no_meters, save):
    return lambda *results: json_of(no_meters, "merge", *save(*results))


@pytest.mark.parametrize("second_host", ["a", "b"])
def test_a_missing_peak_is_no_bound(merge, second_host):
    merged = merge(result("a", meter("0", 100)), result(second_host, meter("1", 100), start=1))
    for each in (merged, *merged["nodes"]):
        assert (each["peak_w"], each["peak_is_bound"]) == (None, False)


def test_a_device_counts_once_on_its_node_and_again_on_another(merge):
    package = meter("rapl:package-0", 50, "CPU package 0")
    merged = merge(
        result("a", meter("0", 1000), package, exit_code=0),
        result("a", meter("1", 2000), package, exit_code=3),
        result("b", meter("0", 4000), package, exit_code=0),
    )
    assert (merged["energy_j"], merged["gpu_energy_j"], merged["cpu_energy_j"]) == (7100, 7000, 100)
    assert merged["energy_err_j"] == pytest.approx(3 * 5**0.5)
    assert (merged["duration_s"], merged["avg_w"], merged["exit_code"]) == (10, 710, 3)
    assert [(node["host"], node["energy_j"]) for node in merged["nodes"]] == [("a", 3050), ("b", 4050)]
    assert merged["devices"] == {each["name"]: each["energy_j"] for each in merged["meters"]}
    assert len(merged["devices"]) == 5
    assert (merged["partial"], merged["warnings"], merged["peak_w"]) == (False, [], None)
    assert " gpus:3x NVIDIA H100 80GB HBM3 total:7100J " in merged["stderr"]


def test_a_result_with_devices_alone_will_do(merge):
    bare = result("a", energy_j=30, energy_err_j=2, devices={CARD: 20, "DRAM 0": 10})
    merged = merge(bare, bare | {"host": "b"})
    assert (merged["gpu_energy_j"], merged["cpu_energy_j"]) == (40, 20)
    assert merged["energy_err_j"] == pytest.approx(8**0.5)


def test_estimates_add_up_and_so_do_their_errors(merge):
    estimate = meter("estimate:cpu", 10, "CPU (estimated)", method="estimate")
    merged = merge(*(result("a", estimate, start=n, source="estimated") for n in range(3)))
    assert (merged["energy_j"], merged["energy_err_j"], merged["source"]) == (30, 9, "estimated")
    merged = merge(result("a", estimate, source="estimated"), result("b", meter("0", 100)))
    assert " source:mixed gpu:100J cpu:10J" in merged["stderr"]


@pytest.mark.parametrize("has_shape", [False, True])
def test_the_bar_holds_the_truth_for_any_overlap_and_any_load(merge, has_shape):
    chance = random.Random(6)
    for _ in range(25):
        watts = [chance.choice((70, 700)) for _ in range(20)]
        watts = [power for power in watts for _ in range(10)]
        results, covered = [], set()
        for _ in range(chance.randint(2, 5)):
            start, bin_s = chance.randrange(100), chance.randint(1, 5)
            seen = watts[start : start + 20 * bin_s]
            covered.update(range(start, start + len(seen)))
            shape = [sum(seen[at : at + bin_s]) for at in range(0, len(seen), bin_s)] if has_shape else None
            card = meter("0", sum(seen), energy_err_j=0, peak_w=max(seen), shape=shape)
            results.append(result("a", card, start=start, seconds=len(seen)))
        merged, truth_j = merge(*results), sum(watts[second] for second in covered)
        assert abs(merged["energy_j"] - truth_j) <= merged["energy_err_j"] + 0.01
        assert merged["duration_s"] == len(covered)
        assert not has_shape or merged["energy_err_j"] < 0.15 * truth_j


def test_steps_add_up_without_the_time_between_them(merge):
    merged = merge(rank(0, 1, "a", "a"), rank(0, 1, "a", "a", start=25, step="1"))
    assert (merged["energy_j"], merged["duration_s"], merged["between_s"]) == (200, 20, 15)
    assert (merged["job"], merged["warnings"]) == ("7", [])


@pytest.mark.parametrize(
    ("nodes", "missing"),
    [
        ("n[08-11]", ["n08", "n10", "n11"]),
        ("n09,login,g[9-10,12]", ["login", "g9", "g10", "g12"]),
        ("r[1-2]n[1,3].ib,n09", ["r1n1.ib", "r1n3.ib", "r2n1.ib", "r2n3.ib"]),
        ("n[09]", []),
    ],
)
def test_missing_nodes_are_named(merge, nodes, missing):
    merged = merge(rank(0, 1, "n09", nodes))
    assert (merged["missing_nodes"], merged["partial"]) == (missing, bool(missing))
    assert ", ".join(missing) in merged["stderr"]


@pytest.mark.parametrize(
    "nodes", ["n[", "n[]", "n[2-1]", "n]", "n[1,]", "n[a]", "n[1-999][1-999]", "n" * 300]
)
def test_a_node_list_that_cannot_be_read_is_named(merge, nodes):
    assert merge(rank(0, 1, "a", nodes))["warning_codes"] == ["bad_node_list"]


def test_one_step_does_not_stand_in_for_another(merge):
    merged = merge(rank(0, 2, "a", "a,b"), rank(1, 2, "b", "a,b"), rank(0, 2, "a", "a,b", start=20, step="1"))
    assert (merged["missing_nodes"], merged["missing_ranks"], merged["partial"]) == (["b"], [1], True)
    assert "of step 1 from rank 1" in merged["stderr"]


def test_a_launcher_may_span_steps_or_have_one_for_each_launch(merge):
    mpi = {"launcher": "mpi", "launch": "x"}
    first = [rank(0, 2, "a", "a,b", step=None, **mpi), rank(1, 2, "b", "b", **mpi)]
    assert merge(*first)["warnings"] == []
    steps = [rank(n % 2, 2, "a", "a", start=n // 2 * 20, step=str(n // 2), **mpi) for n in range(3)]
    assert merge(*steps)["warning_codes"] == ["missing_rank"]


def test_a_file_left_by_a_larger_launch_is_flagged(merge):
    torch = {"launcher": "torch", "job": None, "step": None}
    merged = merge(rank(0, 1, "a", **torch), rank(1, 2, "a", **torch))
    assert merged["warning_codes"] == ["missing_rank", "mixed_launches"]


def test_the_table_the_line_and_the_file(no_meters, save, tmp_path):
    out = tmp_path / "job.json"
    files = save(rank(0, 3, "n10", "n[9-11]"), rank(1, 3, "n9", "n[9-11]"))
    done = joulemark(no_meters, "merge", "--units", 50, "--label", "all", "--out", out, *files)
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert [row[:3] for row in rows] == [["n9", "1", "100"], ["n10", "1", "100"], ["n11", "missing"]]
    line = summary_of(done.stderr)
    assert (line["total"], line["partial"], line["nodes"], line["per_unit"]) == ("200", "yes", "2", "4.00J")
    assert json.loads(out.read_text())["name"] == "all"
    assert_refused(joulemark(no_meters, "merge", out), 1, "already merged")
    assert_refused(joulemark(no_meters, "merge", "--out", files[0], *files), 1, "a file to merge")


@pytest.mark.parametrize(
    ("second", "code", "joules"),
    [
        (rank(0, 1, "a"), "duplicate_result", 100),
        (rank(0, 1, "a", start=50), "repeated_rank", 200),
        (result("b", meter("x", 1)), "mixed_launches", 101),
    ],
)
def test_what_may_not_belong_is_flagged(merge, second, code, joules):
    merged = merge(rank(0, 1, "a"), second)
    assert (merged["warning_codes"], merged["energy_j"]) == ([code], joules)


def test_plain_files_are_flagged_when_apart_or_on_one_card(merge):
    card = meter("GPU-1", 5)
    assert merge(result("a", card), result("a", card, start=60))["warning_codes"] == ["runs_apart"]
    assert merge(result("a", card), result("b", card))["warning_codes"] == ["card_on_two_nodes"]


def test_faults_tariffs_and_peaks_carry_over(merge):
    lost = {
        "partial": True,
        "final": False,
        "warnings": ["A card was lost."],
        "warning_codes": ["meter_lost"],
    }
    merged = merge(
        result("a", meter("0", 100), co2_g=1, peak_w=30, **lost),
        result("a", meter("0", 100), co2_g=1, peak_w=30, name="twin", **lost),
        result("b", meter("0", 100), co2_g=5, peak_w=20, **lost),
        result("c", energy_j=None),
    )
    assert merged["warnings"] == ["a and 1 more: A card was lost."]
    assert (merged["partial"], merged["final"], merged["co2_g"], merged["cost"]) == (True, False, 6, None)
    assert (merged["peak_w"], merged["peak_is_bound"]) == (50, True)


def test_diff_marks_a_share_and_reads_a_merged_result(no_meters, save, merge):
    files = save(merge(rank(0, 1, "a")), rank(1, 2, "a", counted_elsewhere_j=5))
    assert [run["partial"] for run in json_of(no_meters, "diff", *files)["runs"]] == [False, True]


def test_a_whole_machines_meter_keeps_its_label(merge):
    node = meter("cray:node", 900, "Node", kind="other", covers="machine")
    merged = merge(result("a", node), result("a", node, name="twin"), result("b", node))
    assert (merged["energy_j"], merged["gpu_energy_j"], merged["cpu_energy_j"]) == (1800, None, None)
    assert (merged["attribution"], merged["whole_machine"]["energy_j"]) == ("whole_machine", 1800)
    assert " covers:whole_machine" in merged["stderr"]
    assert merge(result("a", node), result("a", meter("0", 5)))["warning_codes"] == ["meters_overlap"]


def test_the_bar_allows_for_work_that_two_ranks_claim_at_an_edge(merge):
    """At a steady 400 W, each took the other's 36 ms for its own."""
    card = meter("0", 414, energy_err_j=1, peak_w=420, shape=[100] * 10)
    merged = merge(result("a", card, seconds=1), result("a", card, start=0.036, seconds=1, name="twin"))
    assert 14 < merged["energy_j"] - 400 * 1.036 <= merged["energy_err_j"] < 20


def test_json_lines_are_read(merge):
    lines = "".join(json.dumps(rank(n, 2, "a")) + "\r\n" for n in range(2))
    assert merge("\ufeff" + lines)["energy_j"] == 200


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rank(1, 2, "a", job="8"), "job 8"),
        (rank(1, 2, "a", counted_elsewhere_j=5), "share"),
        (rank(1, 1e12, "a"), "ranks"),
        ("", "no result"),
        ('{"energy_j": 1', "not JSON"),
        ({"phases": [], "summary": {}}, "no energy_j"),
        (result("", meter("0", 1)), "no host"),
        (result("a", meter("0", 1), schema=2), "newer"),
        (result("a", meter("0", 1), duration_s="10"), "duration_s must"),
        (result("a", meter("0", 1), energy_j=2), "do not add up"),
        (result("a", meter("0", 1), meter("0", 1)), "two meters"),
        (result("a", meter("0", -1), meter("1", 1)), "0 or more"),
    ],
)
def test_bad_files_are_refused_by_name(no_meters, save, content, cause):
    assert_refused(joulemark(no_meters, "merge", *save(rank(0, 2, "a"), content)), 1, "1.json", cause)
