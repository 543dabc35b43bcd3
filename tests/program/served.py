"""A running `frazil serve` with an administrator, and callers of its API."""

import http.client
import json
import re
import socket
from dataclasses import dataclass

from queues import TIMEOUT, until

PASSWORD = "correct horse"
TINY = {"type": "simulate", "parameters": {"count": 20, "box": 32, "pixel-size": 6}}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.body.decode(errors="replace")


class Caller:
    def __init__(self, site, headers=None):
        self.site, self.headers = site, headers or {}

    def open(self, method, path, body=None, headers=None):
        """A path that starts with // is taken from the site's root."""
        connection = http.client.HTTPConnection("127.0.0.1", self.site.port, timeout=TIMEOUT)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        all_headers = {"Content-Type": "application/json", "Connection": "close"} | self.headers
        address = path[1:] if path.startswith("//") else "/api/v1" + path
        connection.request(method, address, data, all_headers | (headers or {}))
        return connection.getresponse()

    def send(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return Answer(response.status, response.headers, response.read())

    def __call__(self, *arguments, **options):
        answer = self.send(*arguments, **options)
        assert answer.status < 300, answer.text
        return answer.json if answer.body else None

    def refusal(self, status, *arguments, **options):
        answer = self.send(*arguments, **options)
        assert answer.status == status, answer.text
        assert all(answer.json["error"].values())
        return "{subject}: {cause}. {remedy}".format(**answer.json["error"])

    def new_project(self, title="A project"):
        """Returns its address."""
        return "/projects/" + self("POST", "/projects", {"title": title})["id"]

    def settled(self, job):
        return until(lambda: (now := self("GET", job))["state"] not in ("queued", "running") and now)

    def run(self, project, job, state="done"):
        ended = self.settled(f"{project}/jobs/{self('POST', f'{project}/jobs', job)['id']}")
        assert ended["state"] == state, ended["failure"]
        return ended


class Site:
    def __init__(self, frazil, *flags):
        self.frazil, self.base = frazil, frazil.folder.resolve()
        self.home, self.data = self.base / "instance", self.base / "data"
        self.data.mkdir()
        self.stranger = Caller(self)
        self.start(*flags)

    def start(self, *flags):
        log = self.base / "serve.log"
        with log.open("w") as output:
            environment = {"FRAZIL_HOME": str(self.home), "FRAZIL_CACHE": str(self.base / "cache")}
            self.process = self.frazil.start(
                "serve", "--port", 0, *flags, env=environment, stdout=output, stderr=output
            )
        until(lambda: "Scheduling" in log.read_text() or self.process.poll() is not None)
        self.said = log.read_text()
        self.port = int(re.search(r"(?:at http://[^:]+:|on port )(\d+)", self.said)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.setup = self.bearing(found[1]) if (found := re.search(r"token=(\w+)", self.said)) else None

    def restart(self, *flags):
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0
        self.start(*flags)

    def bearing(self, token):
        return Caller(self, {"Authorization": f"Bearer {token}"})

    def with_admin(self):
        self.setup("POST", "/setup", {"name": "admin", "password": PASSWORD, "folders": [str(self.data)]})
        self.admin = self.sign_in("admin")
        return self

    def sign_in(self, name, password=PASSWORD):
        answer = self.stranger.send("POST", "/session", {"name": name, "password": password})
        assert answer.status == 200, answer.text
        return Caller(self, {"Cookie": answer.headers["Set-Cookie"].split(";")[0]})

    def add_user(self, name):
        self.admin("POST", "/users", {"name": name, "password": PASSWORD})
        return self.sign_in(name)

    def connect(self, text=""):
        connection = socket.create_connection(("127.0.0.1", self.port), TIMEOUT)
        connection.sendall(text.encode())
        return connection


def events_of(response):
    """Each event's name and data, until the stream ends."""
    name = None
    for line in response:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        name = value if field == "event" else name
        if field == "data":
            yield name, json.loads(value)
