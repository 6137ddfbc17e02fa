"""A real Slurm of two nodes, n1 and n2, each with simulated hardware of its own."""

import contextlib
import os
import shlex
import tempfile
from pathlib import Path

from harness import wait_until
from simulator import Machine, server

from .sandbox import eventually, require, sandbox

NODES = ("n1", "n2")
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
SlurmctldPidFile={folder}/controller.pid
ProctrackType=proctrack/{tracking}
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
NodeName=n1 NodeHostname=localhost Port=17001 CPUs=4
NodeName=n2 NodeHostname=localhost Port=17002 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


@contextlib.contextmanager
def freezer_cgroup():
    """A cgroup below our own, for Slurm to take as the root. None without cgroup v1."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    ours = [
        Path(f"/sys/fs/cgroup/freezer{path}") for _, controllers, path in lines if controllers == "freezer"
    ]
    if not ours or not os.access(ours[0], os.W_OK):
        yield None
        return
    root = Path(tempfile.mkdtemp(prefix="joulemark-test-", dir=ours[0]))

    def is_removed():
        with contextlib.suppress(OSError):  # busy until its processes have gone
            for folder, _, _ in os.walk(root, topdown=False):
                os.rmdir(folder)
        return not root.exists()

    try:
        yield root
    finally:
        wait_until(is_removed)


def _start_daemons(box, has_cgroups):
    folder = box.folder
    box.run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")  # without a second, Slurm resolves no name
    box.run("mount", "-t", "tmpfs", "none", "/sys/fs/cgroup")
    if has_cgroups:
        box.run("mount", "--mkdir", "-t", "cgroup", "-o", "freezer", "none", "/sys/fs/cgroup/freezer")
    for name in ("state", *NODES):
        (folder / name).mkdir()
    tracking = "cgroup" if has_cgroups else "linuxproc"
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, tracking=tracking))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    box.env["SLURM_CONF"] = str(folder / "slurm.conf")
    box.run("mungekey", "-c", "-k", folder / "munge.key")
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
    box.start("munged", "munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
    wait_until((folder / "munge.socket").exists)
    box.start("slurmctld", "slurmctld", "-D")
    for node in NODES:
        box.start(node, "slurmd", "-D", "-N", node)
    eventually(
        lambda: box.run("sinfo", "-hN", "-o", "%t", check=False).stdout.split() == ["idle"] * len(NODES)
    )


@contextlib.contextmanager
def cluster():
    """A Sandbox with `machines` by node, and `on_node`: a prefix that gives a task its node's hardware."""
    require("slurmctld", "slurmd", "srun", "munged")
    with contextlib.ExitStack() as stack:
        # Short, as sockets' paths must be.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jm-slurm-")))
        machines = {node: stack.enter_context(Machine(gpus=2, zones=server(1))) for node in NODES}
        cgroup = stack.enter_context(freezer_cgroup())
        box = stack.enter_context(
            sandbox(folder, cgroup and (lambda: (cgroup / "cgroup.procs").write_text("0")))
        )
        for node, machine in machines.items():
            lines = [f"export {name}={shlex.quote(value)}\n" for name, value in machine.variables.items()]
            (folder / f"{node}.env").write_text("".join(lines))
        (folder / "on-node").write_text(f'#!/bin/sh\n. "{folder}/$SLURMD_NODENAME.env"\nexec "$@"\n')
        (folder / "on-node").chmod(0o755)
        box.machines, box.on_node, box.has_cgroups = machines, folder / "on-node", cgroup is not None
        _start_daemons(box, box.has_cgroups)
        yield box
