"""A tracking server on a free port, and made-up runs for it."""

import contextlib
import http.client
import json
import os
import random
import subprocess
import uuid
from types import SimpleNamespace
from urllib.parse import urlencode

from harness import JOULEMARK, PATIENCE_S, started

START = 1_767_225_600  # 2026-01-01, UTC
AWKWARD = [
    "<img src=x onerror=alert(1)>",
    "'); DROP TABLE runs; --",
    "=1+1",
    '100% "a_b", c|d',
    "Éloïse 実験 Ωμέγα مرحبا 🔋",
    "..",
]


def make_run(name="train", energy_j=100.0, duration_s=2.0, project="p", card="NVIDIA H100", **fields):
    device = f"GPU 0 {card}"
    error_j = energy_j / 500
    meter = {"id": "GPU-1", "name": device, "kind": "gpu", "method": "counter"}
    return {
        "schema": 1,
        "id": uuid.uuid4().hex,
        "project": project,
        "name": name,
        "host": "node1",
        "started_at": START,
        "duration_s": duration_s,
        "energy_j": energy_j,
        "energy_err_j": error_j,
        "avg_w": energy_j / duration_s,
        "source": "measured",
        "coverage": 1,
        "attribution": "whole_gpu",
        "devices": {device: energy_j},
        "meters": [{**meter, "energy_j": energy_j, "energy_err_j": error_j}],
        "gpu": {"clock_mhz": 1980, "clock_pct": 100, "throttled_pct": 0, "temp_start_c": 40},
        "exit_code": 0,
        "partial": False,
        "final": True,
        "warnings": [],
        "warning_codes": [],
        **fields,
    }


def make_runs(name, energy_j, duration_s=2.0, count=5, **fields):
    """Within 1% of those figures, a minute apart."""
    noise = random.Random(name)
    return [
        make_run(
            name,
            energy_j * noise.uniform(0.99, 1.01),
            duration_s * noise.uniform(0.99, 1.01),
            **{"started_at": START + 60 * i, **fields},
        )
        for i in range(count)
    ]


class Server:
    def __init__(self, home):
        self.home = home
        self.env = {**os.environ, "JOULEMARK_HOME": str(home)}
        self.key = None

    def command(self, *words):
        return subprocess.run([JOULEMARK, *words], env=self.env, capture_output=True, text=True, check=False)

    def add_key(self, owner):
        done = self.command("keys", "add", owner)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @contextlib.contextmanager
    def running(self, *flags, **options):
        with started(self, [JOULEMARK, "serve", "--port", "0", *flags], **options) as self.process:
            self.port = int(self.process.err.expect(r"listens on http://\S+:(\d+)\n")[1])
            self.url = f"http://127.0.0.1:{self.port}"
            yield self
            if self.process.poll() is None:
                self.process.terminate()
                assert self.process.wait(PATIENCE_S) == 0, self.process.err.drain()

    def ask(self, path, method="GET", body=None, headers=(), key=..., **query):
        """With the server's usual key unless another, or None, is given."""
        key = self.key if key is ... else key
        headers = {**({"Authorization": f"Bearer {key}"} if key else {}), **dict(headers)}
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        ) as link:
            link.request(method, f"{path}?{urlencode(query)}" if query else path, body, headers)
            reply = link.getresponse()
            data = reply.read()
        parsed = json.loads(data) if data and reply.headers["Content-Type"] == "application/json" else None
        return SimpleNamespace(status=reply.status, headers=reply.headers, data=data, json=parsed)

    def get(self, route, **query):
        reply = self.ask(f"/api/v1/{route}", **query)
        assert reply.status == 200, reply.data
        return reply.json

    def post(self, run, **options):
        body = run if isinstance(run, bytes) else json.dumps(run).encode()
        return self.ask("/api/v1/runs", "POST", body, {"Content-Type": "application/json"}, **options)

    def upload(self, runs, **options):
        for run in runs:
            reply = self.post(run, **options)
            assert reply.status == 201, reply.data
        return runs


@contextlib.contextmanager
def serving(home, *flags, owner="ada"):
    server = Server(home)
    server.key = server.add_key(owner)
    with server.running(*flags):
        yield server
