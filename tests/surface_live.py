"""The routes, JSON fields, CSV columns and metrics of the product, found by using it on the simulator."""

import contextlib
import json
import os
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

from harness import JOULEMARK, joulemark, started, wait_until
from serving import Agent, agent_on
from simulator import BUILD_DIR, Machine, simload

# Their keys are data.
MAPS = {"devices", "uncounted", "summary", "attribution_j", "parameters"}

SESSION = """
import joulemark, sys, time
with joulemark.Session(track="p", name="session") as session:
    with session.phase("a"):
        time.sleep(0.6)
session.save(sys.argv[1])
"""


def fields(where, value, is_map=False):
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{where}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not is_map:
                yield where, key
            yield from fields(f"{where}.{'*' if is_map else key}", item, key in MAPS and not is_map)


def columns(where, text):
    """But for those that are named after a device."""
    titles = text.lstrip("\ufeff").splitlines()[0].split(",")
    return [(f"csv {where}", title) for title in titles if " " not in title]


def of_commands(machine, folder):
    def printed(name, *words):
        done = joulemark(machine, name, *words, check=True, cwd=folder)
        return fields(f"json {name} $", json.loads(done.stdout.splitlines()[-1]))

    load, short = simload("400:0.6"), shlex.join(simload("400:0.1"))
    kept = ["--json", "--track", "p", "--country", "FR"]
    yield from printed("doctor", "--json")
    yield from printed("run", *kept, "--out", "run.json", "--record", "run.jsonl", *load)
    yield from printed("replay", "--json", "run.jsonl")
    yield from printed("diff", "--json", "run.json", "run.json")
    yield from printed("merge", "--json", "run.json")
    steps = simload("--repeat", 5, "400:0.15", "--print", "step:{}/5 train_loss:3.1")
    yield from printed("wrap", *kept, "--label", "steps", "--steps-out", "steps.jsonl", *steps)
    rounds = ["--runs", 2, "--warmup", 0, "--subtract-idle", 0.3, "--names", "a,b", "--csv", "compare.csv"]
    yield from printed("compare", *kept, *rounds, short, short)
    trials = ["--durations", 0.2, "--cooldowns", 0, "--trials", 2, "--warmup-trials", 0]
    yield from printed("profile", "--json", *trials, *simload("400:0.05"))
    rows = "".join(f"{int(time.time()) + second},600\n" for second in range(-300, 300))
    (folder / "wall.csv").write_text(f"timestamp,power_w\n{rows}")
    yield from printed("calibrate", "--json", "--wall-csv", "wall.csv", "--recording", "run.jsonl")
    python = {"PYTHONPATH": str(BUILD_DIR / "python")}
    machine.run([sys.executable, "-Bc", SESSION, folder / "session.json"], env=python, check=True)
    yield from fields("json Session.save $", json.loads((folder / "session.json").read_text()))
    yield from printed("runs", "--json", "p")
    joulemark(machine, "runs", "p", "--csv", folder / "runs.csv", check=True)
    for name in ("compare", "runs"):
        yield from columns(name, (folder / f"{name}.csv").read_text())
    for line in (folder / "steps.jsonl").read_text().splitlines():
        yield from fields("json --steps-out $", json.loads(line))


def answered(program, client, route, query="", **body):
    """Nothing where the route is gone. In a route, ID stands for the body's run."""
    method, path = route.split()
    path = path.replace("ID", body.pop("run", "")) + query
    headers = body.pop("headers", {})
    with client.client() as connection:
        text = json.dumps(body.get("upload", body)) if method == "POST" else None
        connection.request(method, path, text, {"Content-Type": "application/json", **headers})
        reply = connection.getresponse()
        content, kind = reply.read(), reply.getheader("Content-Type", "")
    if reply.status < 400:
        yield f"routes {program} {method}", route.split()[1]
        if "json" in kind:
            yield from fields(f"json {program} {route} $", json.loads(content))
        elif "csv" in kind:
            yield from columns(f"{program} {route}", content.decode())


def of_agent(machine):
    with (
        agent_on(machine, "--interval", 0.1) as agent,
        started(machine, simload("400:600"), preexec_fn=os.setsid),
    ):
        yield from answered("agent", agent, "POST /phase/start", name="a")
        wait_until(lambda: agent.metric("joules_job_energy_joules_total"))
        wait_until(lambda: agent.metric("joules_gpu_temperature_celsius"))
        yield from answered("agent", agent, "POST /phase/end", name="a", units=1)
        for path in ("/phases", "/energy", "/jobs", "/cpu", "/metrics"):
            yield from answered("agent", agent, f"GET {path}")
        for series in agent.metrics():
            name = series.partition("{")[0]
            yield "metrics", name
            yield from ((f"metrics {name}", label) for label in re.findall(r'[{,](\w+)="', series))
        yield from answered("agent", agent, "POST /phase/reset")


@contextlib.contextmanager
def listening(machine, program, subcommand, **options):
    with started(machine, [program, subcommand, "--port", 0], **options) as process:
        yield Agent(process, int(process.err.expect(r"listens on http://\S+:(\d+)")[1]))


def of_server(machine):
    key = re.search(r"jm_\w+", joulemark(machine, "keys", "add", "ada", check=True).stdout)[0]
    yield from fields("json keys $", json.loads(joulemark(machine, "keys", "list", "--json").stdout))
    runs = {run["name"]: run for run in json.loads(joulemark(machine, "runs", "p", "--json").stdout)["runs"]}
    with listening(machine, JOULEMARK, "serve") as server:
        for path in ("/", "/history", "/compare", "/sign-in"):
            yield from answered("server", server, f"GET {path}")
        yield from answered("server", server, "GET /runs/ID", run=runs["a"]["id"])
        for path in ("projects", "project", "names", "runs", "compare", "runs.csv", "report.pdf"):
            yield from answered("server", server, f"GET /api/v1/{path}", "?project=p&a=a&b=b")
        for path, name in (
            ("", "a"),
            ("/phases.csv", "session"),
            ("/steps.csv", "steps"),
            ("/report.pdf", "a"),
        ):
            yield from answered("server", server, f"GET /api/v1/runs/ID{path}", run=runs[name]["id"])
        headers = {"Authorization": f"Bearer {key}"}
        yield from answered("server", server, "GET /api/v1/me", headers=headers)
        yield from answered("server", server, "POST /api/v1/runs", headers=headers, upload=runs["a"])


def names():
    with Machine("h100") as machine, tempfile.TemporaryDirectory() as folder:
        return {*of_commands(machine, Path(folder)), *of_agent(machine), *of_server(machine)}
