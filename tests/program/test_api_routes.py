"""Walks every route of the OpenAPI document, as a stranger, an outsider, a viewer, an editor and an owner."""

import json
import re

import pytest
from queues import until
from served import PASSWORD, TINY
from sessions import OPTICS

SECRET = "only-for-members"
TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
}


class World:
    def __init__(self, site):
        self.site = site
        self.users = {name: site.add_user(name) for name in ("owner", "editor", "viewer", "outsider")}
        self.owner = self.users["owner"]
        self.project = self.owner.new_project(SECRET)
        for role in ("editor", "viewer"):
            self.owner("PUT", f"{self.project}/members/{role}", {"role": role})
        sizes = {"count": 2, "width": 512, "height": 512, "pixel-size": 3}
        for job in (
            {"type": "simulate", "parameters": {"kind": "micrographs", **sizes}, "title": SECRET},
            {"type": "ctf", "inputs": {"micrographs": "J1"}},
            {"type": "pick", "inputs": {"micrographs": "J2"}, "parameters": {"diameter": 120}},
            {"type": "simulate", "parameters": {"count": 60, "box": 32, "pixel-size": 6}},
            {
                "type": "classify-2d",
                "inputs": {"particles": "J4"},
                "parameters": {"classes": 2, "iterations": 5},
            },
        ):
            self.owner.run(self.project, job)
        self.session = self.start_session()
        self.document = self.owner("GET", "/openapi.json")
        self.routes = [
            (method.upper(), path.removeprefix("/api/v1"), operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        ]

    def start_session(self):
        """It stays open, with one movie."""
        size = {"count": 1, "width": 256, "height": 256, "pixel-size": 4, "frames": 4}
        data = self.owner.run(self.project, {"type": "simulate", "parameters": {"kind": "movies", **size}})
        flags = {"watch": f"{data['id']}/movies", "until": "micrographs", **OPTICS}
        name = self.owner("POST", f"{self.project}/jobs", {"type": "live", "parameters": flags})["id"]
        until(lambda: self.owner("GET", f"{self.project}/live/{name}")["movies"])
        return name

    def address(self, path, **given):
        job = "J5" if "classes" in path else "J1" if "maps" in path else "J3"
        values = {"project": self.project.split("/")[-1], "job": job, "user": "viewer", "lane": "local"}
        values |= {
            "output": "truth_map" if "maps" in path else "picks",
            "path": "job.json",
            "session": self.session,
            "row": 0,
            "number": 1,
        }
        return re.sub(r"\{(\w+)\}", lambda match: str((values | given).get(match[1], "x")), path)

    def fits(self, value, schema):
        if "$ref" in schema:
            return self.fits(value, self.document["components"]["schemas"][schema["$ref"].split("/")[-1]])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return any(self.fits(value, choice) for choice in choices)
        if "type" in schema and not isinstance(value, TYPES.get(schema["type"], type(None))):
            return False
        if isinstance(value, dict):
            known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
            return set(schema.get("required", [])) <= set(value) and all(
                (field := known.get(name, others)) is not False and self.fits(value[name], field)
                for name in value
            )
        if isinstance(value, list):
            return all(self.fits(item, schema.get("items", {})) for item in value)
        return value in schema.get("enum", [value])


@pytest.fixture(scope="module")
def world(site):
    made = World(site)
    yield made
    made.owner("POST", f"{made.project}/jobs/{made.session}/cancel", {})
    made.owner.settled(f"{made.project}/jobs/{made.session}")


def test_nothing_but_signing_in_works_without_credentials(world):
    assert len(world.routes) > 50
    assert [path for _, path, operation in world.routes if operation.get("security") == []] == ["/session"]
    for caller in (world.site.stranger, world.site.bearing("frazil_wrong"), world.site.setup):
        for method, path, _ in [*world.routes, ("GET", "/unknown", None)]:
            if (method, path) != ("POST", "/session"):
                caller.refusal(401, method, world.address(path), {})


def test_an_outsider_cannot_tell_a_project_from_none(world):
    outsider = world.users["outsider"]
    for method, path, _ in world.routes:
        if "{project}" in path:
            real, none = (
                outsider.refusal(404, method, world.address(path, project=p), {}) for p in ("P1", "P9")
            )
            assert real.replace("P1", "P9") == none
        elif method == "GET" and path != "/events":
            assert SECRET not in outsider.send(method, world.address(path)).text


def test_a_viewer_changes_nothing_and_an_editor_shares_nothing(world):
    for method, path, _ in world.routes:
        if "{project}" in path and method != "GET":
            world.users["viewer"].refusal(403, method, world.address(path), {})
        if "members" in path or (method, path) == ("DELETE", "/projects/{project}"):
            world.users["editor"].refusal(403, method, world.address(path), {})


def test_only_an_administrator_manages_the_instance(world):
    for method, path, _ in world.routes:
        if re.match("/(caches|doctor|gpus)", path) or (
            re.match("/(users|folders)", path) and method != "GET"
        ):
            world.owner.refusal(403, method, world.address(path), {})


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
    ],
)
def test_other_sites_and_names_are_refused(world, headers):
    for method, path, _ in world.routes:
        world.site.admin.refusal(403, method, world.address(path), {}, headers)
    assert world.site.stranger.send("GET", "//", headers=headers).status == (
        403 if "Host" in headers else 200
    )


def test_every_route_answers_as_the_document_says(world):
    site = world.site
    site.add_user("spare")
    spare = world.owner.new_project().split("/")[-1]
    job = world.owner.run(world.project, TINY)["id"]
    token = site.admin("POST", "/tokens", {"name": "spare"})["id"]
    (site.data / "file.txt").write_text("text")
    cases = {
        "signIn": {"body": {"name": "admin", "password": PASSWORD}},
        "signOut": {"caller": site.sign_in("spare")},
        "changePassword": {"body": {"current": PASSWORD, "password": PASSWORD}},
        "createToken": {"body": {"name": "another", "days": 1}},
        "revokeToken": {"token": token},
        "createUser": {"body": {"name": "another", "password": PASSWORD}},
        "changeUser": {"body": {"admin": True}, "user": "spare"},
        "deleteUser": {"user": "spare"},
        "setFolders": {"body": {"folders": [str(site.data)]}},
        "browse": {"query": f"?path={site.data}"},
        "getContent": {"query": f"?path={site.data}/file.txt"},
        "createProject": {"body": {"title": "Another"}},
        "unlistProject": {"project": spare},
        "share": {"body": {"role": "viewer"}, "user": "another"},
        "unshare": {"user": "another"},
        "upload": {"body": b"bytes"},
        "estimate": {"body": TINY},
        "createJob": {"body": TINY},
        "deleteJob": {"query": "?dry_run=true"},
        "cleanJob": {"job": job},
        "retryJob": {"job": job},
        "steerLive": {"body": {"settings": {"max-fit": 50}, "paused": True}},
    }
    # The first has been used; the second would keep the machine busy; the third needs a GPU that has failed.
    elsewhere = {"setUp", "createDemo", "enableGpu"}
    for method, path, operation in world.routes:
        if operation["operationId"] in elsewhere:
            continue
        case = dict(cases.get(operation["operationId"], {}))
        body, status = case.get("body"), next(iter(operation["responses"]))
        if isinstance(body, dict):
            assert world.fits(body, operation["requestBody"]["content"]["application/json"]["schema"]), path
        address = world.address(path, **case) + case.get("query", "")
        with case.get("caller", site.admin).open(method, address, body) as response:
            assert response.status == int(status), (address, response.read())
            content = operation["responses"][status].get("content", {None: None})
            assert response.headers["Content-Type"] in content, address
            if response.headers["Content-Type"] == "application/json":
                answer = json.load(response)
                assert world.fits(answer, content["application/json"]["schema"]), (address, answer)


def test_the_document_has_each_job_type_as_it_is_declared(world):
    schemas = world.document["components"]["schemas"]
    names = [kind["name"] for kind in world.owner("GET", "/job-types")["types"]]
    assert len(schemas["AnyJob"]["oneOf"]) == len(names) > 30
    refine = schemas["job.refine"]["properties"]
    assert refine["inputs"]["required"] == ["particles", "map"]
    start = refine["parameters"]["properties"]["initial-resolution"]
    assert (start["minimum"], start["maximum"], start["default"]) == (2, 200, 30)
    assert "Å" in start["description"]
