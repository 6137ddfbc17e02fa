"""The CPU through an agent, for a user who may not read RAPL."""

import itertools
import json
import os
import signal
import socket
import time

import pytest

from harness import JOULEMARK, PATIENCE_S, assert_true_to, json_of, measure, python, started
from serving import agent_on
from simulator import Zone, laptop, simload

CPU = ("cpu0", "dram0")


def through(url, tmp_path):
    """The environment of a user who sees no RAPL. Permissions would not stop root, who may run the tests."""
    return {"JOULEMARK_AGENT_URL": url, "JOULEMARK_SYSFS": str(tmp_path)}


def cpu_load(*loads):
    return simload("--cpu", 0, *loads)


@pytest.fixture
def machine(make_machine):
    return make_machine(gpus=0, zones=laptop())


def test_run_reads_the_cpu_through_the_agent_and_says_so(machine, tmp_path):
    with agent_on(machine) as agent:
        env = through(agent.url, tmp_path)
        result = measure(machine, "--record", tmp_path / "r", "--", *cpu_load("120:1"), env=env)
        checkup = json_of(machine, "doctor", env=env)
    assert [meter["method"] for meter in result["meters"]] == ["agent_counter"] * 2
    assert list(result["devices"]) == ["CPU package 0", "DRAM 0"]
    assert (result["source"], result["partial"], result["final"]) == ("measured", False, True)
    assert_true_to(result, machine.true_energy(result, *CPU), 0.02)
    assert result["energy_err_j"] > 0.1
    assert json_of(machine, "replay", tmp_path / "r")["meters"] == result["meters"]
    assert {meter["backend"] for meter in checkup["meters"]} == {"agent"}


def test_compare_does_too(machine, tmp_path):
    with agent_on(machine) as agent:
        env = through(agent.url, tmp_path)
        comparison = json_of(
            machine, "compare", "--runs", 2, "--warmup", 0, "sleep 0.1", "sleep 0.2", env=env
        )
        assert comparison["blocks"][0]["commands"][1]["runs"][1]["meters"][0]["method"] == "agent_counter"


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to run the agent and the command as two users")
def test_another_user_meets_root_only_files_and_uses_the_agent(make_machine):
    machine = make_machine(gpus=0, zones=[Zone("intel-rapl:0", "package-0", "cpu0", root_only=True)])
    program = os.open(JOULEMARK, os.O_RDONLY)

    def as_nobody(url):
        command = [f"/proc/self/fd/{program}", "run", "--json", "sleep", "0.3"]
        done = machine.run(
            command, {"JOULEMARK_AGENT_URL": url}, pass_fds=[program], cwd="/", user=65534, group=65534
        )
        return json.loads(done.stdout)

    with agent_on(machine) as agent:
        alone, helped = as_nobody("off"), as_nobody(agent.url)
    os.close(program)
    assert "joulemark agent" in alone["warnings"][0]
    assert (helped["source"], helped["warnings"]) == ("measured", [])
    assert_true_to(helped, machine.true_energy(helped, "cpu0"), 0.1)


def test_no_client_can_have_rapl_read_finely(machine):
    totals = set()
    with agent_on(machine, "--interval", "1ms") as agent, agent.client() as kept:
        machine.load(150, "cpu0")
        began = time.monotonic()
        while time.monotonic() < began + 0.5:
            ended = agent.mark("probe", over=kept)
            totals.add(agent.get("/energy", over=kept)["devices"]["CPU package 0"])
        agent.get("/phases")
        totals.add(agent.metric("joules_device_energy_joules_total", "CPU package 0"))
        most_reads = (time.monotonic() - began) / 0.05 + 3
        meters = agent.get("/cpu")["meters"]
    assert 2 <= len(totals) <= most_reads
    assert all(total == round(total, 1) for total in totals)
    assert {meter["method"] for meter in ended["meters"]} == {"coarse_counter"}
    assert ended["uncounted"] == {}
    assert [meter["name"] for meter in meters] == ["CPU package 0", "DRAM 0"]
    for readings in (meter["readings"] for meter in meters):
        assert all(energy_uj % 100_000 == 0 for _, energy_uj in readings)
        assert all(later[0] - earlier[0] >= 25e6 for earlier, later in itertools.pairwise(readings))


def test_coarse_phases_stay_within_their_bar_across_a_wrap(make_machine):
    machine = make_machine(gpus=0, zones=[Zone("intel-rapl:0", "package-0", "cpu0", range_uj=150_000_000)])
    with agent_on(machine) as agent:
        for load in ("180:0.6", "90:0.5", "180:0.4"):
            phase = agent.start(load)
            machine.run(cpu_load(load), check=True)
            agent.end(phase)
        recent = agent.get("/phases")["recent"]
    for result in recent:
        assert_true_to(result, machine.true_energy(result, "cpu0"), 0.05)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_the_agent_is_a_warning_and_a_partial_result(machine, tmp_path, number):
    job = python("import time; time.sleep(0.3); print('up', flush=True); input(); time.sleep(1)")
    with agent_on(machine) as agent:
        env = {**machine.env, **through(agent.url, tmp_path)}
        with started(machine, [JOULEMARK, "run", "--json", "--", *job], env=env) as run:
            run.out.expect("up\n")
            agent.process.send_signal(number)
            run.stdin.write(b"\n")
            result = json.loads(run.out.drain().splitlines()[-1])
            assert run.wait(PATIENCE_S) == 0
        agent.process.kill()
        agent.process.wait()
    assert result["partial"] or not result["final"]
    assert {"meter_lost", "not_final", "meter_unmeasured"} & set(result["warning_codes"])


def test_a_restart_of_the_agent_in_mid_run_loses_no_energy(machine, tmp_path):
    job = python("import time; time.sleep(0.3); print('up', flush=True); input(); time.sleep(1.5)")
    with agent_on(machine) as first:
        env = {**machine.env, **through(first.url, tmp_path)}
        with started(machine, [JOULEMARK, "run", "--json", "--", *job], env=env) as run:
            run.out.expect("up\n")
            first.process.kill()
            first.process.wait()
            machine.run(cpu_load("200:1"), check=True)
            with agent_on(machine, port=first.port):
                run.stdin.write(b"\n")
                result = json.loads(run.out.drain().splitlines()[-1])
            assert run.wait(PATIENCE_S) == 0
    assert (result["partial"], result["final"]) == (False, True)
    assert result["energy_j"] > 200
    assert_true_to(result, machine.true_energy(result, *CPU), 0.02)


def test_the_bar_holds_for_short_work_across_two_readings(machine, tmp_path):
    """Recorded on the simulator, soon after other work: 20 ms at 120 W, all of it in the second step."""
    joules = (1201.3, 1202.3, 1203.3, 1208.7, 1211.3, 1212.3, 1213.1, 1216.3, 1217.2)
    marks = {
        6: [
            {"type": "begin", "at_ns": 291_400_000, "phase": 1, "name": "work"},
            {"type": "exit", "at_ns": 326_100_000, "phase": 1, "units": 0, "exit_code": 0},
        ]
    }
    path = tmp_path / "r"
    with agent_on(machine) as agent:
        measure(machine, "--record", path, "true", env=through(agent.url, tmp_path))
    header = json.loads(path.read_text().splitlines()[0])
    origin_ns = header["origin_ns"] - 290_000_000
    lines = [{**header, "meters": header["meters"][:1]}]
    for step, total_j in enumerate(joules):
        lines += [{**mark, "at_ns": origin_ns + mark["at_ns"]} for mark in marks.get(step, [])]
        dates = dict.fromkeys(("asked_ns", "answered_ns"), origin_ns + step * 50_000_000)
        lines.append({"type": "counter", "meter": 0, **dates, "energy_uj": round(total_j * 1e6)})
    path.write_text("".join(json.dumps(line) + "\n" for line in [*lines, {"type": "closed"}]))
    result = json_of(machine, "replay", path)
    assert abs(result["energy_j"] - 2.7) <= result["energy_err_j"] < 1.5


def test_an_agent_that_was_named_and_is_not_there_is_reported(machine, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url in (f"127.0.0.1:{deaf.getsockname()[1]}", "https://127.0.0.1:1", "127.0.0.1:99999"):
            result = measure(machine, "true", env=through(url, tmp_path))
            assert result["source"] == "estimated"
            assert "agent_unreachable" in result["warning_codes"]


def test_readings_on_another_machines_clock_are_not_taken(machine, tmp_path):
    with agent_on(machine) as agent:
        earlier = json.dumps(agent.get("/cpu")).encode()
    with socket.create_server(("127.0.0.1", 0)) as tunnel:
        tunnel.settimeout(PATIENCE_S)
        env = {**machine.env, **through(f"127.0.0.1:{tunnel.getsockname()[1]}", tmp_path)}
        with started(machine, [JOULEMARK, "run", "--json", "true"], env=env) as run:
            with tunnel.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + earlier)
            result = json.loads(run.out.drain())
    assert result["source"] == "estimated"
    assert "agent_unreachable" in result["warning_codes"]
