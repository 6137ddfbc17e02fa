"""A simulated node with its own /proc, and what its agent says of its jobs."""

import contextlib
import time

from harness import wait_until
from proctree import ProcTree
from serving import agent_on


class Node:
    def __init__(self, machine):
        self.machine = machine
        self.proc = ProcTree()
        self.agent = None

    @contextlib.contextmanager
    def watched(self, *flags, interval=0.1, env=None):
        variables = {**self.proc.env, "SLURMD_NODENAME": "n1", **(env or {})}
        with agent_on(self.machine, "--interval", interval, *flags, env=variables) as self.agent:
            yield self.agent

    def jobs(self):
        return {job["id"]: job for job in self.agent.get("/jobs")["jobs"]}

    def job(self, job_id, condition=lambda job: True):
        """Waits until the job is there, and meets the condition."""
        return wait_until(lambda: (job := self.jobs().get(str(job_id))) and condition(job) and job)

    def gains(self, *ids, field="energy_j", least_j=200):
        """What each job gains over one stretch that starts after all that has happened so far."""
        self.catch_up()

        def figures():
            jobs = self.jobs()
            return [jobs.get(str(job_id), {}).get(field) or 0 for job_id in ids]

        before = figures()

        def gained():
            gains = [now - then for now, then in zip(figures(), before)]
            return sum(gains) >= least_j and gains

        return wait_until(gained)

    def catch_up(self, seconds=0.5):
        """Waits until the accounts reach beyond now. For an agent's first life only."""
        until = time.time() + seconds
        self.job("system", lambda system: system["started_at"] + system["duration_s"] >= until)


def told(agent, pattern):
    """Waits for it on the agent's stderr, where it may have come before the agent listened."""
    agent.process.err.matched = 0
    agent.process.err.expect(pattern)
