"""`joulemark serve`: the page's requests as the store grows, and refusals of uploads past the limits."""

import contextlib
import json
import random
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/sim"))

from server_rig import START, make_run, serving

SIZES = (10_000, 100_000)
TRIALS = 5
LIMITS = (100, 85, 70)
COLUMNS = ("name", "host", "source", "started_at", "duration_s", "energy_j")


def few_names(i):
    return f"{('base', 'hst')[i % 2]} @ {LIMITS[i % 3]}% power"


def many_names(i):
    return few_names(i) if i % 10 < 2 else f"sweep {i // 10}"


def fill(server, size, name_of):
    """Straight into the tables, as that many uploads would take minutes."""
    server.upload([make_run("the oldest", started_at=0)])
    noise = random.Random(1)
    insert = (
        f"INSERT INTO runs (id, owner, project, partial, shared, uid, {', '.join(COLUMNS)})"
        " VALUES (?, 'ada', 1, 0, 0, ?, ?, ?, ?, ?, ?, ?)"
    )
    with contextlib.closing(sqlite3.connect(server.home / "runs.db")) as store, store:
        store.execute("PRAGMA cache_size = -200000")
        for i in range(2, size + 1):
            run = make_run(name_of(i), noise.gauss(100, 2), noise.gauss(2, 0.02), started_at=START + 300 * i)
            store.execute(insert, (i, run["id"], *(run[key] for key in COLUMNS)))
            store.execute("INSERT INTO documents VALUES (?, ?, NULL)", (i, json.dumps(run)))


def history(server):
    server.get("projects")
    assert server.get("project", project="p")["runs"] in SIZES
    assert len(server.get("runs", project="p")["runs"]) == 200


def search(server):
    assert len(server.get("runs", project="p", search="HST")["runs"]) == 200
    assert len(server.get("runs", project="p", search="oldest")["runs"]) == 1


def compare(server):
    server.get("names", project="p")
    blocks = server.get("compare", project="p", a="base", b="hst")["blocks"]
    assert [len(side["runs"]) for block in blocks for side in block["commands"]] == [50] * 6


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started)


def row(work, measured, comparison, target, is_met):
    print(work, measured, comparison, target, "ok" if is_met else "MISS", sep="\t", flush=True)


def growth(shape, name_of):
    with contextlib.ExitStack() as stack:
        homes = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in SIZES]
        servers = [stack.enter_context(serving(home)) for home in homes]
        for server, size in zip(servers, SIZES):
            fill(server, size, name_of)
        for title, work in (("History", history), ("History's search", search), ("Compare runs", compare)):
            trials = [[milliseconds(work, server) for server in servers] for _ in range(TRIALS)]
            small, large = map(min, zip(*trials))
            row(
                f"{title} with 100,000 runs stored, in one project {shape}",
                f"{large:.1f} ms: {large / small:.2f} times",
                f"with 10,000: {small:.1f} ms",
                "at most 3 times",
                large <= 3 * small,
            )


def refusals():
    def send(server, body, status, words=""):
        reply = server.post(body)
        assert reply.status == status and words in reply.json.get("error", ""), reply.data

    with tempfile.TemporaryDirectory() as home:
        with serving(Path(home)) as server:
            most = server.get("me")["limits"]["upload_bytes"]
            largest = [json.dumps(make_run()).ljust(most).encode() for _ in range(TRIALS)]
            taken = min(milliseconds(send, server, body, 201) for body in largest)
            times = {
                "size": min(milliseconds(send, server, body + b" ", 413, str(most)) for body in largest),
                "depth": min(milliseconds(send, server, b"[" * most, 400, "levels") for _ in largest),
            }
        with serving(Path(home), "--upload-rate", "1") as server:
            server.upload([make_run()])
            times["rate"] = min(milliseconds(send, server, body, 429, "a minute") for body in largest)
    row(
        "Uploads past the stated size, depth or rate (4 MiB each)",
        "refused, naming the limit: " + ", ".join(f"{what} {ms:.1f} ms" for what, ms in times.items()),
        f"one that is taken: {taken:.1f} ms",
        "quicker than taking one",
        max(times.values()) < taken,
    )


growth("under 6 names", few_names)
growth("with a new name every 10 runs", many_names)
refusals()
