"""`vaultmem serve` as a real process on a free port of loopback."""

import http.client
import json
import os
import subprocess
from typing import NamedTuple

from tests.helpers import PROGRAM

TOKEN = "a-token-for-the-tests"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)


class Served:
    def __init__(self, vault, token=TOKEN, env=None, flags=(), alone=True):
        self.root, self.token = getattr(vault, "path", vault), token
        environment = os.environ | ({"VAULTMEM_TOKEN": token} if token else {}) | (env or {})
        command = [PROGRAM, *["--vault", self.root] * alone, "serve", "--listen", "127.0.0.1:0", *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment)
        self.said = [self.process.stdout.readline().decode().strip() for _ in range(3)]
        self.url = self.said[0].rpartition(" ")[2]

    def request(self, method, path, body=None, headers=None, token=True):
        """The path is sent as it is, which most clients would tidy first."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        given = ({"Authorization": f"Bearer {self.token}"} if token else {}) | (headers or {})
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, given)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path):
        answer = self.request("GET", path)
        assert answer.status == 200, answer.data
        return answer.json

    def sign_in(self, token=None, headers=None):
        return self.request("POST", "/api/session", {"token": token or self.token}, headers, token=False)

    def cookie(self):
        return {"Cookie": self.sign_in().headers["set-cookie"].partition(";")[0]}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is not None:
            return
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
