"""Requests that are too large, too deep or too slow are refused, and hold up nobody else."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from queues import until


def head(site, line, *more):
    fields = [f"{line} HTTP/1.1", "Host: localhost", f"Cookie: {site.admin.headers['Cookie']}", *more]
    return "\r\n".join([*fields, "Content-Type: application/json", "", ""])


def status_of(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def test_a_large_body_is_refused_before_it_is_sent(site):
    project = site.admin.new_project()
    for line, size in (
        ("POST /api/v1/session", 20_000),
        ("POST /api/v1/projects", 2_000_000),
        (f"PUT /api/v1{project}/uploads/big", 3 * 10**9),
        ("POST /api/v1/projects", 2**63),
    ):
        text = head(site, line, f"Content-Length: {size}")
        assert status_of(site.connect(text.replace("Cookie", "X") if "session" in line else text)) == 413
    chunks = f"{500_000:x}\r\n{' ' * 500_000}\r\n" * 3
    assert (
        status_of(site.connect(head(site, "POST /api/v1/projects", "Transfer-Encoding: chunked") + chunks))
        == 413
    )


def test_a_large_or_broken_head_is_refused(site):
    assert status_of(site.connect(head(site, "GET /" + "a" * 20_000))) == 431
    assert status_of(site.connect("\x16\x03\x01 no HTTP\r\n\r\n")) == 400
    assert status_of(site.connect(head(site, "GET /api/v1/projects/%zz"))) == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"[" * 900_000, "nested more than 16 deep"),
        (b'{"a":' * 100_000, "nested more than 16 deep"),
        (json.dumps({str(i): 0 for i in range(60_000)}).encode(), "more than 1,000 fields"),
        (b'{"title": "\xff"}', "is not JSON"),
        (b'{"title": 1e999}', "is not JSON"),
        (b'{"title": "a\\u0000"}', "holds a NUL"),
        (b'{"titel": "a"}', "Did you mean title?"),
        (b'{"title": "' + b"a" * 900_000 + b'"}', "at most 200 characters"),
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused_with_its_cause(site, body, cause):
    assert cause in site.admin.refusal(400, "POST", "/projects", body)


def test_a_form_is_no_json(site):
    site.admin.refusal(415, "POST", "/projects", {"title": "a"}, {"Content-Type": "text/plain"})


def test_slow_requests_are_cut_off_while_others_are_served(site):
    halves = [
        "GET /api/v1/projects HTTP/1.1\r\nHo",
        head(site, "POST /api/v1/projects", "Content-Length: 9") + "{",
    ]
    with ExitStack() as stack:
        slow = [stack.enter_context(site.connect(half)) for half in halves * 150]
        assert site.admin("GET", "/session")["name"] == "admin"
        assert {status_of(connection) for connection in slow} == {408}


def test_an_upload_that_breaks_off_leaves_nothing(site):
    project = site.admin.new_project()
    uploads = Path(site.admin("GET", project)["folder"], "uploads")
    with site.connect(
        head(site, f"PUT /api/v1{project}/uploads/half", "Content-Length: 900000") + "a" * 600_000
    ):
        until(lambda: list(uploads.glob("*/.*")))
    until(lambda: not list(uploads.iterdir()))


def test_one_user_cannot_take_all_the_event_streams(site):
    greedy = site.add_user("greedy")
    with ExitStack() as stack:
        statuses = [stack.enter_context(greedy.open("GET", "/events")).status for _ in range(201)]
        assert statuses == [200] * 200 + [429]
        assert stack.enter_context(site.admin.open("GET", "/events")).status == 200
