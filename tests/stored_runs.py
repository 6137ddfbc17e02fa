"""Runs with chosen figures, written straight into a store."""

import contextlib
import json
import sqlite3
import uuid
from pathlib import Path

from harness import H100, joulemark

MARCH_2026 = 1772323200
ESTIMATED_CPU = "CPU (estimated)"


def meter(name, energy_j, err_j):
    kind = "gpu" if name.startswith("GPU") else "cpu"
    method = "estimate" if name == ESTIMATED_CPU else "counter"
    return {
        "id": name,
        "name": name,
        "kind": kind,
        "method": method,
        "energy_j": energy_j,
        "energy_err_j": err_j,
    }


def stored_run(name, measured_j=None, estimated_j=None, err_j=1.0, duration_s=10.0, **fields):
    meters = [meter(H100, measured_j, err_j)] if measured_j is not None else []
    meters += [meter(ESTIMATED_CPU, estimated_j, 2 * estimated_j)] if estimated_j is not None else []
    energy_j = sum(each["energy_j"] for each in meters)
    return {
        "schema": 1,
        "id": uuid.uuid4().hex,
        "name": name,
        "host": "node1",
        "version": "0.1.0",
        "duration_s": duration_s,
        "energy_j": energy_j,
        "energy_err_j": sum(each["energy_err_j"] ** 2 for each in meters) ** 0.5,
        "gpu_energy_j": measured_j,
        "avg_w": energy_j / duration_s,
        "source": "measured" if estimated_j is None else "estimated" if measured_j is None else "mixed",
        "meters": meters,
        "devices": {each["name"]: each["energy_j"] for each in meters},
        "attribution": "cpu_time" if measured_j is None else "whole_gpu",
        "coverage": 1,
        **fields,
    }


def phase(count, total_j, total_s):
    each = {"median": total_j / count, "spread": 0.04}
    return {
        "count": count,
        "total_energy_j": total_j,
        "total_energy_err_j": 2,
        "total_duration_s": total_s,
        "energy_j": each,
    }


def store_path(machine):
    return Path(machine.home) / "runs.db"


def fill(machine, project, runs, owner=""):
    """Runs without a start begin an hour apart."""
    if not store_path(machine).exists():
        assert joulemark(machine, "run", "--track", "first", "true").returncode == 0
    with contextlib.closing(sqlite3.connect(store_path(machine))) as store, store:
        number = store.execute("INSERT INTO projects (owner, name) VALUES (?, ?)", (owner, project)).lastrowid
        for index, run in enumerate(runs):
            run = {"project": project, "started_at": MARCH_2026 + 3600 * index, **run}
            row = store.execute(
                "INSERT INTO runs (owner, uid, project, name, host, source, started_at, duration_s, energy_j,"
                " partial, shared) VALUES (:owner, :id, :number, :name, '', :source, :started_at,"
                " :duration_s, :energy_j, 0, 0)",
                {**run, "owner": owner, "number": number},
            ).lastrowid
            store.execute("INSERT INTO documents VALUES (?, ?, NULL)", (row, json.dumps(run)))
