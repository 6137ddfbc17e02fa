"""An agent on each node of a real Slurm, and a real Prometheus with the files in deploy/."""

import json
import re
import shutil
import subprocess
import time
from urllib.parse import urlencode

import pytest

from harness import ROOT

from . import slurm
from .agents import fetch, start_agent
from .sandbox import eventually, require

DEPLOYED = ROOT / "deploy/prometheus"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
AGENTS = {"n1": 9881, "n2": 9882}
WATTS = {"n1": 600, "n2": 300}
WORK_S = 2


@pytest.mark.parametrize(
    "words", ["check config prometheus.yml", "check rules rules.yml", "test rules rules_test.yml"]
)
def test_promtool_accepts(words):
    require("promtool")
    done = subprocess.run(
        ["promtool", *words.split()], cwd=DEPLOYED, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def ask(box, route, **parameters):
    return json.loads(fetch(box, 9090, f"/api/v1/{route}?{urlencode(parameters)}"))["data"]


def query(box, expression):
    return [float(series["value"][1]) for series in ask(box, "query", query=expression)["result"]]


def slurm_jobs(box, node):
    return [job for job in json.loads(fetch(box, AGENTS[node], "/jobs"))["jobs"] if job["kind"] == "slurm"]


def start_prometheus(box):
    configuration = (DEPLOYED / "prometheus.yml").read_text().replace("15s", "1s")
    for n, port in enumerate(AGENTS.values(), 1):
        configuration = configuration.replace(f"node{n}:9877", f"127.0.0.1:{port}")
    (box.folder / "prometheus.yml").write_text(configuration)
    shutil.copy(DEPLOYED / "rules.yml", box.folder)
    flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        "--web.listen-address=127.0.0.1:9090",
    ]
    box.start("prometheus", "prometheus", *flags)
    eventually(lambda: "Server is ready" in (box.folder / "prometheus.log").read_text())


def mark_a_phase(box):
    for route in ("start", "end"):
        fetch(box, AGENTS["n1"], f"/phase/{route}", {"name": "step"})


def card_joules(box, node):
    devices = [device for job in slurm_jobs(box, node) for device in job["devices"].items()]
    return sum(joules for name, joules in devices if name.startswith("GPU 0"))


def run_a_job(box):
    task = "echo $SLURM_JOB_ID $$ >$SLURMD_NODENAME.task; until [ -e end ]; do sleep 0.1; done"
    box.job_began_ns = time.monotonic_ns()
    srun = box.start("srun", "srun", "-N2", "--job-name", 'a "quoted\\ name', "sh", "-c", task)
    for node, machine in box.machines.items():
        path = box.folder / f"{node}.task"
        box.job, pid = eventually(lambda path=path: path.exists() and path.read_text().split())
        machine.process(int(pid), 100)
    eventually(lambda: all(card_joules(box, node) > 0 for node in AGENTS))
    for node, machine in box.machines.items():
        machine.load(WATTS[node], seconds=WORK_S)
    eventually(lambda: all(card_joules(box, node) > WATTS[node] * WORK_S for node in AGENTS))
    (box.folder / "end").touch()
    assert srun.wait() == 0
    for node, machine in box.machines.items():
        machine.process(int((box.folder / f"{node}.task").read_text().split()[1]), 0, kind="exited")
    eventually(lambda: not any(job["running"] for node in AGENTS for job in slurm_jobs(box, node)))
    box.job_ended_ns = time.monotonic_ns()


@pytest.fixture(scope="module")
def box():
    """After one job that loaded the first card of each node."""
    require("prometheus", "promtool")
    with slurm.cluster() as cluster:
        if not cluster.has_cgroups:
            pytest.skip("Slurm's proctrack/cgroup needs the freezer of cgroup v1 here")
        start_prometheus(cluster)
        cluster.stop_agent = {
            node: start_agent(cluster, node, port, cluster.machines[node]) for node, port in AGENTS.items()
        }
        mark_a_phase(cluster)
        eventually(lambda: query(cluster, "count(joules_agent_info)") == [2])
        run_a_job(cluster)
        mark_a_phase(cluster)
        yield cluster


def test_each_agent_finds_the_job_in_slurms_cgroups(box):
    for node, watts in WATTS.items():
        (job,) = slurm_jobs(box, node)
        assert job["id"] == box.job
        card_j = box.machines[node].true_joules(box.job_began_ns, box.job_ended_ns, 0)
        assert watts * WORK_S < card_joules(box, node) < 1.05 * card_j
        assert job["attribution"] == "whole_gpu"


def test_promtool_accepts_the_metrics(box):
    for port in AGENTS.values():
        page = fetch(box, port, "/metrics")
        assert f'job_id="{box.job}"' in page
        box.run("promtool", "check", "metrics", input=page)


def test_the_rule_adds_up_the_jobs_nodes(box):
    def agrees():
        total_j = sum(job["energy_j"] for node in AGENTS for job in slurm_jobs(box, node))
        recorded = f'job_id:joules_job_energy_joules:sum{{job_id="{box.job}", source="measured"}}'
        return query(box, recorded) == [pytest.approx(total_j)]

    eventually(agrees)
    assert {rule["health"] for group in ask(box, "rules")["groups"] for rule in group["rules"]} == {"ok"}


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_every_query_of_the_dashboard_returns_data(box, panel):
    (target,) = panel["targets"]
    expression = re.sub(r"\$__(range|rate_interval)", "5m", target["expr"]).replace("$node", ".+")
    values = eventually(lambda: query(box, expression))
    assert all(value >= 0 for value in values)


def test_the_dashboard_lists_the_nodes(box):
    metric, label = re.fullmatch(
        r"label_values\((.+), (.+)\)", DASHBOARD["templating"]["list"][1]["query"]
    ).groups()
    assert len(ask(box, f"label/{label}/values", **{"match[]": metric})) == len(AGENTS)


def test_the_age_that_the_alert_watches_grows_for_a_lost_card(box):
    ages = 'joules_device_reading_age_seconds{device=~"GPU 1.*", instance=~".*:9882"} > 3'
    box.machines["n2"].set(1, lost=True)
    eventually(lambda: query(box, ages))
    box.machines["n2"].set(1, lost=False)


def test_a_finished_jobs_series_expire_and_the_job_stays(box):
    """The agents restart to find that the job ended ten minutes earlier."""
    series = f'{{job_id="{box.job}", job_kind="slurm"}}'
    assert eventually(lambda: query(box, f"job_id:joules_job_energy_joules:sum{series}"))
    for node, port in AGENTS.items():
        box.stop_agent[node]()
        (journal,) = box.machines[node].home.glob("jobs/*.jsonl")
        earlier = re.sub(
            r'("(?:started|ended)_at": ?)(\d+)', lambda at: f"{at[1]}{int(at[2]) - 600}", journal.read_text()
        )
        journal.write_text(earlier)
        start_agent(box, node, port, box.machines[node])
        assert [job["id"] for job in slurm_jobs(box, node)] == [box.job]
        assert f'job_id="{box.job}"' not in fetch(box, port, "/metrics")
    eventually(lambda: query(box, "count(joules_agent_info)") == [2] and not query(box, series))
