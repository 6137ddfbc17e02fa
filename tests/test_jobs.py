"""How the agent divides energy among jobs."""

import contextlib
import signal
import subprocess

import pytest

from harness import H100, python, started, state_of, wait_until
from nodes import Node, told
from proctree import slurm_job
from serving import agent_on
from simulator import SIM_DIR, server

CONTAINER = "0123456789abcdef" * 4
POD = "9f3a2b1c-1111-2222-3333-444455556666"


@pytest.fixture
def make_node(make_machine):
    with contextlib.ExitStack() as trees:

        def make(*presets, **keys):
            node = Node(make_machine(*presets, **keys))
            trees.enter_context(node.proc.running())
            if keys.get("gpus") != 0:
                node.machine.load(400, "gpu")
            return node

        yield make


def two_jobs(node, first=None, second=None):
    node.proc.spawn(101, cgroup=slurm_job(1))
    node.proc.spawn(102, cgroup=slurm_job(2))
    node.machine.process(101, **{"sm_pct": 60, "mib": 1000, **(first or {})})
    node.machine.process(102, **{"sm_pct": 20, "mib": 4000, **(second or {})})


def assert_split(node, label, share):
    first, second = node.gains(1, 2)
    assert first / (first + second) == pytest.approx(share, abs=0.02)
    for job in (node.job(1), node.job(2)):
        assert job["attribution_j"][label] > 0
        assert sum(job["attribution_j"].values()) == pytest.approx(job["energy_j"])


def test_each_kind_of_job_has_the_id_that_its_users_know(make_node):
    node = make_node(gpus=4)
    pod = f"0::/kubepods.slice/kubepods-pod{POD.replace('-', '_')}.slice/cri-containerd-{'f' * 64}.scope\n"
    node.proc.spawn(101, cgroup=slurm_job(211), environment={"SLURM_JOB_NAME": "sweep", "TOKEN": "secret"})
    node.proc.spawn(102, "vllm", pod)
    node.proc.spawn(103, "ollama", f"0::/system.slice/docker-{CONTAINER}.scope\n")
    node.proc.spawn(100, "bash")
    node.proc.spawn(104, b'a"\\u\n) (\xff', session=100)
    for gpu in range(4):
        node.machine.process(101 + gpu, 50, gpu=gpu)
    with node.watched():
        for job_id in (211, POD, CONTAINER, 100):
            node.job(job_id, lambda job: job["energy_j"] > 100)
        jobs = node.jobs()
    assert {job_id: (job["kind"], job["name"]) for job_id, job in jobs.items()} == {
        "system": ("system", "system"),
        "211": ("slurm", "sweep"),
        POD: ("kubernetes", "vllm"),
        CONTAINER: ("container", "ollama"),
        "100": ("process", 'a"\\u\n) (?'),
    }
    job = jobs["211"]
    assert (job["running"], job["partial"], job["attribution"], job["source"]) == (
        True,
        True,
        "whole_gpu",
        "measured",
    )
    assert job["devices"] == {H100: job["energy_j"]}
    assert job["avg_w"] == pytest.approx(400, rel=0.15)


@pytest.mark.parametrize(
    ("keys", "label", "share"),
    [
        ({}, "sm_time", 0.75),
        ({"process_period_ms": 1000}, "sm_time", 0.75),
        ({"unsupported": "process_samples", "accounting": True}, "sm_time", 0.75),
        ({"unsupported": "process_samples"}, "memory_share", 0.2),
        ({"mig_slices": 2, "parent_list": "no_permission"}, "memory_share", 0.2),
    ],
    ids=["samples", "slow samples", "accounting", "memory", "mig"],
)
def test_a_shared_card_is_split_the_best_way_it_offers(make_node, keys, label, share):
    node = make_node(**keys)
    two_jobs(node, {"mig_slice": 1}, {"mig_slice": 2})
    with node.watched():
        node.job(1, lambda job: label in job["attribution_j"])
        assert_split(node, label, share)


@pytest.mark.parametrize("driver", ["lists_v1", "lists_v2", "early535"])
def test_every_layout_of_the_process_list_is_read(make_node, driver):
    node = make_node(unsupported="process_samples")
    node.machine.set(driver_version="535.43.02" if driver == "early535" else "470.42.01")
    two_jobs(node, second={"mib": 2000})
    node.proc.spawn(103, cgroup=slurm_job(2))
    node.machine.process(103, mib=2000, kind="graphics")
    with node.watched(env={"LD_LIBRARY_PATH": str(SIM_DIR / driver)}):
        assert_split(node, "memory_share", 0.2)


def test_an_mps_server_is_no_job_and_its_clients_share_by_memory(make_node):
    node = make_node()
    two_jobs(node, {"kind": "mps"}, {"kind": "mps"})
    node.proc.spawn(50, "nvidia-cuda-mps")
    node.proc.write("50/comm", "nvidia-cuda-mps\n")
    node.machine.process(50, 80)
    with node.watched():
        assert_split(node, "memory_share", 0.2)
        assert "50" not in node.jobs()


def test_jobs_that_end_together_share_their_last_interval_by_work(make_node):
    node = make_node()
    two_jobs(node)
    with node.watched(interval=0.5):
        node.gains(1, 2)
        by_memory_j = node.job(2)["attribution_j"].get("memory_share", 0)
        for pid in (101, 102):
            node.machine.process(pid, kind="exited")
        for pid in (101, 102):
            node.proc.exit(pid)
        job = node.job(2, lambda job: not job["running"])
    assert job["attribution_j"].get("memory_share", 0) == by_memory_j


def test_more_processes_than_the_first_buffer_holds(make_node):
    node = make_node()
    for pid in range(1000, 1300):
        node.proc.spawn(pid, cgroup=slurm_job(1 if pid < 1100 else 2))
        node.machine.process(pid, 1)
    with node.watched():
        assert_split(node, "sm_time", 1 / 3)


@pytest.mark.parametrize("blindness", ["no list", "empty list", "foreign numbers"])
def test_an_unseen_user_is_guessed_from_cpu_work(make_node, blindness):
    node = make_node(unsupported="processes,process_samples" if blindness == "no list" else "none")
    if blindness == "foreign numbers":
        node.machine.process(645400, 90)
    busy = node.proc.spawn(101, cgroup=slurm_job(1), cores=4)
    node.proc.spawn(102, cgroup=slurm_job(2), cores=1)
    node.proc.spawn(103, cgroup=slurm_job(3), cores=1)
    with node.watched(interval=0.2) as agent:
        first, second = node.gains(1, 2)
        assert second <= 0.1 * first
        assert node.job(1)["attribution"] == "cpu_guess"
        if blindness == "foreign numbers":
            agent.process.err.expect("hostPID")
        busy.cores = 1
        first, system = node.gains(1, "system")
        assert first <= 0.1 * system


@pytest.mark.parametrize("stranger", [None, 645400])
def test_a_job_listed_on_one_card_is_not_guessed_onto_another(make_node, stranger):
    node = make_node(gpus=2)
    node.proc.spawn(101, cgroup=slurm_job(1), cores=4)
    node.machine.process(101, 90)
    if stranger:
        node.machine.process(stranger, 90, gpu=1)
    with node.watched(interval=0.2):
        node.job(1, lambda job: "whole_gpu" in job["attribution_j"])
        own, system = node.gains(1, "system")
    assert own / (own + system) == pytest.approx(0.5, abs=0.1)


def test_an_idle_card_is_systems_however_busy_the_cpu(make_node):
    node = make_node(zones=server(1))
    node.machine.load(0)
    node.machine.load(200, "cpu0")
    node.proc.spawn(101, cgroup=slurm_job(1), cores=6)
    node.proc.spawn(102, cores=2)
    with node.watched(interval=0.2):
        first, second = node.gains(1, 102, field="cpu_energy_j", least_j=400)
        assert first / (first + second) == pytest.approx(0.75, abs=0.05)
        assert node.gains(1, "system", field="gpu_energy_j", least_j=50)[0] == 0
        job = node.job(102)
    assert (job["kind"], job["attribution"]) == ("process", "cpu_time")
    assert set(job["devices"]) == {"CPU package 0", "DRAM 0"}


def test_an_estimate_is_labelled_as_one(make_node):
    node = make_node(gpus=0)
    node.proc.spawn(101, cgroup=slurm_job(1), cores=2)
    with node.watched():
        assert node.job(1, lambda job: job["energy_j"] > 0)["source"] == "estimated"


def test_a_job_from_start_to_finish_gets_what_its_card_drew(make_node):
    node = make_node()
    node.machine.load(0)
    with node.watched():
        node.catch_up(0)
        node.proc.spawn(101, cgroup=slurm_job(1))
        node.machine.process(101, 90)
        node.machine.load(500)
        node.job(1, lambda job: job["energy_j"] > 500)
        node.machine.load(0)
        node.machine.process(101, kind="exited")
        node.proc.exit(101)
        job = node.job(1, lambda job: not job["running"])
        node.catch_up(0)
        assert node.job(1) == job
    assert job["energy_j"] == pytest.approx(node.machine.true_energy(job), rel=0.1)
    assert job["ended_at"] == pytest.approx(job["started_at"] + job["duration_s"], abs=0.05)
    assert not job["partial"]


def test_stalls_and_failed_reads_cost_coverage_but_no_energy(make_node):
    node = make_node(gpus=2)
    two_jobs(node, second={"gpu": 1})
    with node.watched() as agent:
        node.catch_up(0)
        node.machine.set(0, lost=True)
        node.job(1, lambda job: job["duration_s"] * (1 - job["coverage"]) > 1.5)
        node.machine.set(0, lost=False)
        node.catch_up()
        jobs = node.jobs()
        assert jobs["1"]["warning_codes"] == ["low_coverage"]
        assert jobs["1"]["coverage"] < jobs["2"]["coverage"]
        agent.process.err.expect(r"Job 1 .* coverage is \d+%")

        missed_s = jobs["2"]["duration_s"] * (1 - jobs["2"]["coverage"])
        agent.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(agent.process.pid) == "T")
        stopped_j = node.machine.counter_joules(1)
        wait_until(lambda: node.machine.counter_joules(1) > stopped_j + 400 * 1.6)
        agent.process.send_signal(signal.SIGCONT)
        node.catch_up()
        jobs = node.jobs()
    assert jobs["2"]["duration_s"] * (1 - jobs["2"]["coverage"]) >= missed_s + 1.2
    truth_j = node.machine.true_energy(jobs["system"])
    assert sum(job["energy_j"] for job in jobs.values()) == pytest.approx(truth_j, rel=0.02)
    assert jobs["1"]["energy_j"] == pytest.approx(truth_j / 2, rel=0.15)


def test_a_hung_process_list_keeps_the_last_users_and_stops_nothing(make_node):
    node = make_node()
    two_jobs(node)
    with node.watched():
        node.job(1, lambda job: "sm_time" in job["attribution_j"])
        node.machine.set(hang="processes")
        assert_split(node, "sm_time", 0.75)
        assert node.job(1)["coverage"] < 0.95
    assert node.machine.calls("hanging") == 1


def test_totals_never_decrease_on_a_fragile_card(make_node):
    node = make_node("rtx4090")
    node.machine.schedule([(400, 0.35), (0, 0.25)] * 200)
    two_jobs(node)
    seen = {}

    def has_grown_enough():
        for job_id, job in node.jobs().items():
            assert job["energy_j"] >= seen.get(job_id, 0)
            seen[job_id] = job["energy_j"]
        return sum(seen.values()) > 700

    with node.watched():
        wait_until(has_grown_enough)
    assert node.machine.calls("instant") == 0


def test_a_real_session_with_short_lived_children(make_machine):
    machine = make_machine(gpus=0, zones=server(1))
    script = 'while :; do "$@"; done'
    child = python("sum(range(300000))")
    with agent_on(machine, "--interval", 0.2) as agent:
        options = {"preexec_fn": None, "start_new_session": True, "stdin": subprocess.DEVNULL}
        with started(machine, ["sh", "-c", script, "sh", *child], **options) as session:

            def job():
                return next((job for job in agent.get("/jobs")["jobs"] if job["id"] == str(session.pid)), {})

            wait_until(lambda: job().get("energy_j", 0) > 2)
            assert "range" not in job()["name"]
        wait_until(lambda: not job()["running"])


def test_an_idle_process_in_a_crowd_is_noticed_when_it_wakes(make_node):
    node = make_node()
    crowd = [node.proc.spawn(pid) for pid in range(1000, 1600)]
    node.proc.spawn(100, cgroup=slurm_job(1), cores=1)
    with node.proc.running(), node.watched():
        node.catch_up(1)
        assert set(node.jobs()) == {"system", "1"}
        crowd[-1].cores = 2
        node.job(1599)


def test_a_missing_proc_is_named_and_system_gets_all(make_node):
    node = make_node()
    with node.watched(env={"JOULEMARK_PROCFS": "/nonexistent"}) as agent:
        assert node.job("system", lambda job: job["energy_j"] > 100)["coverage"] == 0
        told(agent, "/nonexistent cannot be listed")
