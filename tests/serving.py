"""Starts an agent on a free port, and talks to it."""

import contextlib
import http.client
import json
import re
import socket

from harness import JOULEMARK, PATIENCE_S, started

JSON = {"Content-Type": "application/json"}


class Agent:
    def __init__(self, process, port):
        self.process = process
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_S)

    def client(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S))

    def ask(self, method, path, body=None, headers=None, over=None):
        """The status, and the body: parsed where it is JSON. `over` is a kept-alive client()."""
        with contextlib.nullcontext(over) if over else self.client() as client:
            text = json.dumps(body) if isinstance(body, dict) else body
            client.request(
                method, path, text, {**(JSON if isinstance(body, dict) else {}), **(headers or {})}
            )
            return parsed(client.getresponse())

    def get(self, path, **options):
        status, body = self.ask("GET", path, **options)
        assert status == 200, body
        return body

    def post(self, path, over=None, **body):
        status, reply = self.ask("POST", path, body, over=over)
        assert status == 200, reply
        return reply

    def start(self, name, **options):
        return self.post("/phase/start", name=name, **options)["id"]

    def end(self, phase, **body):
        return self.post("/phase/end", id=phase, **body)

    def mark(self, name, **options):
        return self.end(self.start(name, **options), **options)

    def metrics(self):
        """{series as it is written: value}"""
        lines = [line for line in self.get("/metrics").splitlines() if not line.startswith("#")]
        return {series: float(value) for series, _, value in (line.rpartition(" ") for line in lines)}

    def metric(self, name, *parts):
        """The sum of the series of that name whose labels hold each of the parts; None without any."""
        values = [
            value
            for series, value in self.metrics().items()
            if series.partition("{")[0] == name and all(part in series for part in parts)
        ]
        return sum(values) if values else None

    def memory_mb(self, field="VmRSS"):
        with open(f"/proc/{self.process.pid}/status") as status:
            return int(re.search(rf"{field}:\s+(\d+)", status.read())[1]) / 1024


def parsed(response):
    text = response.read().decode()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(text) if is_json and text else text


def reply_on(connection):
    with contextlib.closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return parsed(response)


@contextlib.contextmanager
def agent_on(machine, *flags, env=None, port=0):
    """An agent that must end cleanly with the block, unless the block has ended it."""
    command = [JOULEMARK, "agent", "--port", port, *flags]
    with started(machine, command, env={**machine.env, **(env or {})}) as process:
        yield Agent(process, int(process.err.expect(r"the agent listens on http://\S+:(\d+)\n")[1]))
        if process.returncode is None:
            process.terminate()
            assert process.wait(PATIENCE_S) == 0, process.err.drain()
