"""The first link, passwords, tokens, and where the server listens."""

import json
import socket
from pathlib import Path

from served import PASSWORD, Site, events_of

ADMIN = {"name": "admin", "password": PASSWORD}


def test_the_first_link_works_once_and_a_lost_password_can_be_replaced(frazil):
    site = Site(frazil)
    assert f"http://127.0.0.1:{site.port}/setup?token=" in site.said
    earlier = site.setup
    site.restart()
    earlier.refusal(401, "POST", "/setup", ADMIN)
    assert "at least 8" in site.setup.refusal(400, "POST", "/setup", ADMIN | {"password": "short"})
    project = site.with_admin().admin.new_project()
    site.setup.refusal(401, "POST", "/setup", ADMIN | {"name": "second"})

    site.restart()
    assert site.setup is None
    assert site.admin("GET", project)["role"] == "owner"
    site.restart("--new-admin")
    site.setup("POST", "/setup", ADMIN | {"password": "another one"})
    site.admin.refusal(401, "GET", project)
    assert site.sign_in("admin", "another one")("GET", project)["role"] == "owner"


def test_only_hashes_are_stored_and_a_newer_format_is_refused(frazil):
    site = Site(frazil).with_admin()
    secret = site.admin("POST", "/tokens", {"name": "script"})["secret"]
    file = site.home / "accounts/accounts.json"
    stored = json.loads(text := file.read_text())
    assert stored["users"][0]["password_hash"].startswith("$argon2id$")
    assert not any(word in text for word in (PASSWORD, secret, site.admin.headers["Cookie"].split("=")[1]))
    assert file.parent.stat().st_mode & 0o077 == 0

    site.process.terminate()
    site.process.wait()
    stored["credentials"][-1] |= {"days": 1, "created": "2020-01-01T00:00:00.000Z"}
    file.write_text(json.dumps(stored))
    site.start()
    site.bearing(secret).refusal(401, "GET", "/session")
    site.process.terminate()
    site.process.wait()
    file.write_text(json.dumps(stored | {"format_version": 99}))
    assert "accounts.json" in frazil.refuses("serve", "--port", 0, env={"FRAZIL_HOME": str(site.home)})


def test_it_listens_on_loopback_alone(site):
    listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    addresses = [row[1] for row in listening if row[3] == "0A" and row[1].endswith(f":{site.port:04X}")]
    assert addresses == [f"0100007F:{site.port:04X}"]


def test_a_busy_port_is_named(frazil):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"port {port}" in frazil.refuses(
            "serve", "--port", port, env={"FRAZIL_HOME": str(frazil.folder)}
        )


def test_behind_a_proxy_its_name_is_taken_and_the_cookie_is_secure(frazil):
    site = Site(frazil, "--public-url", "https://frazil.example.org").with_admin()
    assert "https://frazil.example.org/setup?token=" in site.said
    headers = {"Host": "frazil.example.org", "Origin": "https://frazil.example.org"}
    cookie = site.stranger.send("POST", "/session", ADMIN, headers).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Strict", "Secure"} <= set(cookie.split("; "))
    site.admin.refusal(403, "GET", "/session", headers={"Host": "other.example.org"})


def test_guessing_is_slowed_alike_for_users_and_for_none(site):
    site.add_user("target")
    told = []
    for name in ("target", "nobody"):
        guess = {"name": name, "password": "guess"}
        answers = [site.stranger.send("POST", "/session", guess) for _ in range(20)]
        assert [answer.status for answer in answers[:5]] == [401] * 5
        assert int(next(answer for answer in answers if answer.status == 429).headers["Retry-After"]) > 0
        told.append(answers[0].body)
    assert told[0] == told[1]
    site.sign_in("admin")


def test_a_revoked_token_and_its_stream_end(site):
    user, other = site.add_user("scripter"), site.add_user("meddler")
    token = user("POST", "/tokens", {"name": "script"})
    script = site.bearing(token["secret"])
    assert "secret" not in user("GET", "/tokens")[0]
    assert other("GET", "/tokens") == []
    other.refusal(404, "DELETE", f"/tokens/{token['id']}")
    with script.open("GET", "/events") as stream:
        events = events_of(stream)
        assert next(events)[0] == "hello"
        user("DELETE", f"/tokens/{token['id']}")
        assert {name for name, _ in events} <= {"queue"}
    script.refusal(401, "GET", "/session")


def test_a_new_password_or_removal_signs_a_user_out(site):
    first, second = site.add_user("mover"), site.sign_in("mover")
    first.refusal(403, "PUT", "/session/password", {"current": "wrong", "password": "a new one"})
    first("PUT", "/session/password", {"current": PASSWORD, "password": "a new one"})
    second.refusal(401, "GET", "/session")
    project = first.new_project()
    site.admin("DELETE", "/users/mover")
    first.refusal(401, "GET", "/session")
    site.add_user("mover").refusal(404, "GET", project)


def test_names_are_plain_and_an_administrator_remains(site):
    site.admin.refusal(409, "POST", "/users", ADMIN | {"name": "ADMIN"})
    site.admin.refusal(400, "POST", "/users", ADMIN | {"name": "a b; rm"})
    site.admin.refusal(409, "DELETE", "/users/admin")
    site.admin.refusal(409, "PATCH", "/users/admin", {"admin": False})


def test_a_token_cannot_outlast_itself_and_a_project_keeps_an_owner(site):
    user = site.add_user("careful")
    script = site.bearing(user("POST", "/tokens", {"name": "brief", "days": 3})["secret"])
    for days in (0, 3):
        script.refusal(403, "POST", "/tokens", {"name": "heir", "days": days})
    assert script("POST", "/tokens", {"name": "heir", "days": 2})["days"] == 2
    project = user.new_project()
    user.refusal(409, "PUT", f"{project}/members/careful", {"role": "viewer"})
    user.refusal(409, "DELETE", f"{project}/members/careful")
    user.refusal(400, "PATCH", project, {"title": "  "})
