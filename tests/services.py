"""`gridfork serve` in another process, and a client of it."""

import json
import os
import subprocess
from contextlib import contextmanager

import homes
import httpx
import psutil

ASYNC = {"Prefer": "respond-async"}


class Service:
    def __init__(self, process):
        self.process = psutil.Process(process.pid)
        self.url = json.loads(process.stdout.readline())["url"]
        self.client = httpx.Client(base_url=f"{self.url}/v1", timeout=300, trust_env=False)

    def send(self, path, body=None, method=None, **headers):
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        return self.client.request(
            method or ("GET" if body is None else "POST"), path, content=content, headers=headers
        )

    def ask(self, path, body=None, method=None, **headers):
        response = self.send(path, body, method, **headers)
        assert response.is_success, response.text
        return response.json()

    def error(self, path, body=None, method=None, **headers):
        response = self.send(path, body, method, **headers)
        message = response.json()["error"]["message"]
        assert response.json() == {"error": {"status": response.status_code, "message": message}}
        return f"{response.status_code} {message}"

    def finish(self, job):
        return self.ask(f"/jobs/{job['job']}?wait=290")

    def await_branches(self, job):
        homes.until(lambda: (self.ask(f"/jobs/{job['job']}")["progress"] or {}).get("done"))


@contextmanager
def serving(*options, **environment):
    words = [*homes.GRIDFORK, "serve", "--port", "0", "--json", *map(str, options)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        try:
            service = Service(process)
            with service.client:
                yield service
        finally:
            process.terminate()
