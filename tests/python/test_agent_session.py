"""A session reads the CPU through an agent."""

import time

import pytest

from serving import agent_on
from simulator import server


def test_a_session_that_sees_no_rapl_uses_the_agent(make_machine, monkeypatch, tmp_path):
    import joulemark

    machine = make_machine(gpus=0, zones=server())
    machine.load(100, "cpu0")
    with agent_on(machine) as agent:
        monkeypatch.setenv("JOULEMARK_AGENT_URL", agent.url)
        monkeypatch.setenv("JOULEMARK_SYSFS", str(tmp_path))
        with joulemark.Session() as session, session.phase("steady") as phase:
            time.sleep(0.5)
    assert [meter["method"] for meter in phase.meters] == ["agent_counter"] * 2
    truth_j = machine.true_energy(phase, "cpu0", "dram0")
    assert phase.energy_j == pytest.approx(truth_j, rel=0.03, abs=2 * phase.energy_err_j)
