"""Phases over HTTP, /energy and /metrics."""

import concurrent.futures
import shutil
import subprocess
import time

import pytest

from harness import H100, assert_refused, assert_true_to, joulemark, measure, python, wait_until
from serving import agent_on
from simulator import simload

PHASE_ENERGY = "joules_phase_energy_joules_total"


def work(machine, agent, name, load, **body):
    phase = agent.start(name)
    machine.run(simload(load), check=True)
    return agent.end(phase, **body)


def test_phases_are_right_whatever_the_interval(h100):
    with agent_on(h100, "--interval", "60s") as agent:
        began = agent.post("/phase/start", name="load (a=1)")
        h100.run(simload("500:0.7"), check=True)
        first = agent.post("/phase/end", name="load (a=1)", units=100)
        work(h100, agent, "rest", "150:0.4")
        phases = agent.get("/phases")
    assert began["id"] == first["id"] == "p1"
    assert began["started_at"] == pytest.approx(first["started_at"], abs=0.25)
    assert first["energy_per_unit_j"] == pytest.approx(first["energy_j"] / 100)
    assert first["devices"] == {H100: first["energy_j"]}
    assert first["gpu"]["temp_max_c"] > 0
    assert [result["id"] for result in phases["recent"]] == ["p1", "p2"]
    for result in phases["recent"]:
        assert result["final"]
        assert result["warning_codes"] == []
        assert_true_to(result, h100.true_energy(result), 0.02)
        assert phases["summary"][result["name"]]["total_energy_j"] == pytest.approx(
            result["energy_j"], rel=0.02
        )


def test_the_end_reply_has_the_fields_of_any_result(h100):
    with agent_on(h100, "--country", "FR", "--price-per-kwh", "0.2") as agent:
        ended = work(h100, agent, "one", "300:0.7", units=7)
        (recent,) = agent.get("/phases")["recent"]
    assert list(ended) == list(recent)
    assert set(ended) - {"id"} <= set(measure(h100, "true"))
    assert ended["co2_g"] > 0
    assert ended["cost"] == pytest.approx(ended["energy_j"] / 3.6e6 * 0.2)


def test_overlapping_phases_of_a_name_count_each_instant_once(h100):
    with agent_on(h100) as agent:
        outer, inner = agent.start("request"), agent.start("request")
        h100.run(simload("400:0.5"), check=True)
        assert agent.post("/phase/end", name="request", units=10)["id"] == inner
        assert agent.post("/phase/end", name="request", units=30)["id"] == outer
        phases = agent.get("/phases")
        exported_j = agent.metric(PHASE_ENERGY, "request")
    summary, whole = phases["summary"]["request"], phases["recent"][1]
    assert summary["count"] == 2
    assert summary["total_duration_s"] == pytest.approx(whole["duration_s"])
    assert summary["total_energy_j"] == pytest.approx(whole["energy_j"], rel=0.02)
    assert summary["energy_per_unit_j"] == pytest.approx(summary["total_energy_j"] / 40)
    assert exported_j == pytest.approx(summary["total_energy_j"], rel=0.02)


def test_no_mark_is_lost_among_many_clients(h100):
    def client(number):
        with agent.client() as kept:
            return [agent.mark(f"name {number % 2}", over=kept)["id"] for _ in range(50)]

    with agent_on(h100) as agent, concurrent.futures.ThreadPoolExecutor(8) as pool:
        ids = [phase for some in pool.map(client, range(8)) for phase in some]
        phases = agent.get("/phases")
        assert agent.metric("joules_phases_total") == 400
    assert len(set(ids)) == 400
    assert [row["count"] for row in phases["summary"].values()] == [200, 200]
    assert len(phases["recent"]) == 100


def test_a_reset_forgets_phases_but_no_counter_falls(h100):
    with agent_on(h100) as agent:
        work(h100, agent, "a", "500:0.4")
        left_open = agent.start("b")
        before = agent.metrics()
        assert agent.ask("POST", "/phase/reset") == (200, {})
        assert agent.get("/phases") == {"summary": {}, "recent": []}
        assert agent.ask("POST", "/phase/end", {"id": left_open})[0] == 404
        work(h100, agent, "c", "200:0.4")
        work(h100, agent, "a", "200:0.4")
        phases, after = agent.get("/phases"), agent.metrics()
    assert {name: row["count"] for name, row in phases["summary"].items()} == {"c": 1, "a": 1}
    for result in phases["recent"]:
        assert_true_to(result, h100.true_energy(result), 0.03)
    series = f'{PHASE_ENERGY}{{phase="a"}}'
    assert after[series] > before[series] > 0
    assert after['joules_phases_total{phase="a"}'] == 2
    assert (before["joules_phases_open"], after["joules_phases_open"]) == (1, 0)


def test_resets_may_cross_marks(no_meters):
    def client(_):
        with agent.client() as kept:
            return {
                agent.ask("POST", "/phase/end", {"id": agent.start("x", over=kept)})[0] for _ in range(60)
            }

    with agent_on(no_meters) as agent, concurrent.futures.ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, number) for number in range(4)]
        while not all(each.done() for each in clients):
            agent.post("/phase/reset")
        assert set().union(*(each.result() for each in clients)) <= {200, 404}
        agent.post("/phase/reset")
        agent.mark("y")
        assert list(agent.get("/phases")["summary"]) == ["y"]


def test_names_are_limited_until_a_reset(no_meters):
    with agent_on(no_meters) as agent, agent.client() as kept:
        for number in range(1024):
            agent.start(f"n{number}", over=kept)
        status, reply = agent.ask("POST", "/phase/start", {"name": "one more"})
        assert (status, "1024 phase names" in reply["error"]) == (429, True)
        agent.mark("n1023")
        agent.post("/phase/reset")
        assert agent.mark("one more")["name"] == "one more"


def test_open_phases_are_limited(no_meters):
    with agent_on(no_meters) as agent, agent.client() as kept:
        ids = [agent.start("x", over=kept) for _ in range(4096)]
        status, reply = agent.ask("POST", "/phase/start", {"name": "x"})
        assert (status, "4096 open phases" in reply["error"]) == (429, True)
        agent.end(ids[0])
        agent.start("x")


def test_a_phase_that_was_never_ended_gives_way_and_counts_for_nothing(h100):
    with agent_on(h100, "--abandon-after", "1ms") as agent, agent.client() as kept:
        lost = agent.start("x")
        h100.run(simload("500:0.3"), check=True)
        younger = agent.start("x")
        for _ in range(4095):
            agent.start("filler", over=kept)
        assert agent.ask("POST", "/phase/end", {"id": lost})[0] == 404
        duration_s = agent.end(younger)["duration_s"]
        summary = agent.get("/phases")["summary"]
        assert agent.metric("joules_phases_abandoned_total") == 1
    assert summary["x"]["count"] == 1
    assert summary["x"]["total_duration_s"] == pytest.approx(duration_s)


def test_a_phase_left_open_is_told_of_under_its_name_until_a_reset(h100):
    def warned(agent, name):
        for each in (name, "tidy"):
            agent.mark(each)
        summary = agent.get("/phases")["summary"]
        return {name for name, row in summary.items() if "phase_left_open" in row["warning_codes"]}

    with agent_on(h100, "--abandon-after", "1ms") as agent:
        agent.start("long and alone")
        assert warned(agent, "request") == set()
        agent.start("request")
        assert wait_until(lambda: warned(agent, "request")) == {"request"}
        assert "POST /phase/reset" in agent.get("/phases")["summary"]["request"]["warnings"][-1]
        agent.post("/phase/reset")
        assert warned(agent, "request") == set()


def test_a_phase_from_before_a_restart_is_refused(h100):
    with agent_on(h100) as first:
        phase = first.start("interrupted")
    with agent_on(h100, port=first.port) as agent:
        status, reply = agent.ask("POST", "/phase/end", {"id": phase})
        assert (status, agent.get("/phases")["summary"]) == (404, {})
    assert "no open phase" in reply["error"]


def test_energy_runs_up_to_now_and_never_falls(h100):
    with agent_on(h100, "--interval", "60s") as agent:
        h100.run(simload("600:1"), check=True)
        asked_at = time.time()
        energy = agent.get("/energy")
        h100.schedule([(600, 0.15), (0, 0.15)] * 3)
        seen = [energy["energy_j"]]
        until = time.monotonic() + 1
        while time.monotonic() < until:
            seen.append(agent.get("/energy")["energy_j"])
        exported_j = agent.metric("joules_device_energy_joules_total", H100, 'source="measured"')
    assert energy["started_at"] + energy["duration_s"] >= asked_at - 0.01
    assert energy["devices"] == {H100: energy["energy_j"]}
    assert_true_to(energy, h100.true_energy(energy), 0.1)
    assert seen == sorted(seen)
    assert exported_j > seen[0]


def test_a_hung_driver_shows_in_metrics_and_holds_up_nothing(make_machine):
    machine = make_machine("h100", gpus=2)
    with agent_on(machine) as agent:
        phase = agent.start("across")
        machine.set(1, hang="all")
        wait_until(lambda: agent.metric("joules_device_up", "GPU 1") == 0)
        assert agent.metric("joules_device_reading_age_seconds", "GPU 1") > 3
        assert agent.metric("joules_device_power_watts", "GPU 1") is None
        wait_until(lambda: agent.metric("joules_device_up", "GPU 0") == 1)
        ended = agent.end(phase)
        assert ended["partial"]
        assert "GPU 1" in agent.get("/phases")["summary"]["across"]["warnings"][0]
        assert agent.get("/energy")["partial"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is missing: install prometheus")
def test_promtool_accepts_the_metrics(make_machine):
    with agent_on(make_machine("h100", name='odd "card" \\u')) as agent:
        agent.mark("a, b (c=1) #2")
        text = agent.get("/metrics")
    assert r"odd \"card\" \\u" in text
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_without_a_meter_the_machines_cpu_time_is_estimated_and_labelled(no_meters):
    with agent_on(no_meters) as agent:
        phase = agent.start("spin")
        no_meters.run(python("import time\nwhile time.process_time() < 0.3: pass"), check=True)
        ended = agent.end(phase)
        assert agent.get("/energy")["source"] == "estimated"
        assert agent.metric("joules_device_energy_joules_total", 'source="estimated"') > 0
        assert "estimate from CPU time" in agent.process.err.text
    assert (ended["source"], ended["warning_codes"][-1]) == ("estimated", "estimated")
    assert ended["energy_j"] > 0
    assert_refused(joulemark(no_meters, "agent", "--port", 0, "--no-estimate"), 1, "no energy meter")


def test_the_estimate_counts_busy_time_alone(no_meters, tmp_path):
    def show(busy, idle):
        (tmp_path / "next").write_text(f"cpu  {busy} 0 0 {idle} {idle} 0 0 0 0 0\n" + "cpu0 1 2 3 4\n" * 99)
        (tmp_path / "next").replace(tmp_path / "stat")

    show(1000, 1000)
    with agent_on(no_meters, env={"JOULEMARK_PROCFS": str(tmp_path)}) as agent:
        show(1100, 1000)
        second_j = wait_until(lambda: agent.metric("joules_device_energy_joules_total"))
        show(1400, 5000)
        wait_until(lambda: agent.metric("joules_device_energy_joules_total") > second_j * 1.5)
        assert agent.metric("joules_device_energy_joules_total") == pytest.approx(4 * second_j, rel=0.01)


def test_wrong_usage_and_a_taken_port_are_explained(no_meters):
    assert_refused(joulemark(no_meters, "agent", "--port", "http"), 2, "--port")
    assert_refused(joulemark(no_meters, "agent", "--port", 0, "--interval", "60"), 2, "ambiguous")
    with agent_on(no_meters) as agent:
        assert_refused(
            joulemark(no_meters, "agent", "--port", agent.port), 1, str(agent.port), "another --port"
        )
