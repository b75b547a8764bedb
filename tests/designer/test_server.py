"""The command, and the guards of its server. Every request goes to the test's own server."""

import asyncio
import http.client
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from fuzzylang.designer.guard import MAX_UPLOAD_SIZE, RequestGuard
from tests.designer.support import run_designer
from tests.language.samples import PENDULUM

SOCKET_PATH = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    directory = tmp_path_factory.mktemp("empty")
    with run_designer(cwd=directory) as (process, url):
        yield urlsplit(url)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert list(directory.iterdir()) == []


def send_request(address, path, headers=None, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", address.port)
    try:
        connection.request(method, path, headers=headers or {})
        return connection.getresponse()
    finally:
        connection.close()


def test_view_no_file_prints_loopback_address_with_token(address):
    assert address.hostname == "127.0.0.1" and len(address.path) > 32
    response = send_request(address, address.path)
    assert response.status == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert "Set-Cookie" not in response.headers


@pytest.mark.parametrize("prefix", ["/", "/wrong/", "/%C3%A9/", "{truncated}/"])
def test_guard_wrong_token_is_forbidden(address, prefix):
    prefix = prefix.format(truncated=address.path[:-2])
    origin = {"Origin": f"http://{address.netloc}"}
    assert send_request(address, prefix).status == 403
    assert send_request(address, prefix + SOCKET_PATH, UPGRADE_HEADERS | origin).status == 403


@pytest.mark.parametrize(
    ("headers", "http_status", "socket_status"),
    [
        ({"Origin": "http://127.0.0.1:{port}"}, 200, 101),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200, 101),
        ({}, 200, 403),
        ({"Origin": "null"}, 403, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403, 403),
        ({"Origin": "http://other.invalid"}, 403, 403),
        ({"Host": "other.invalid:{port}", "Origin": "http://other.invalid:{port}"}, 403, 403),
    ],
)
def test_guard_host_and_origin_must_be_own(address, headers, http_status, socket_status):
    headers = {name: value.format(port=address.port) for name, value in headers.items()}
    assert send_request(address, address.path, headers).status == http_status
    upgrade = send_request(address, address.path + SOCKET_PATH, UPGRADE_HEADERS | headers)
    assert upgrade.status == socket_status


@pytest.mark.parametrize(
    ("headers", "expected"),
    [({"Content-Length": str(2 * MAX_UPLOAD_SIZE)}, 413), ({"Transfer-Encoding": "chunked"}, 411)],
)
def test_guard_upload_over_limit_or_without_length_is_rejected(address, headers, expected):
    assert send_request(address, address.path, headers, "POST").status == expected


def test_guard_launch_token_redirects_only_once():
    guard, messages = RequestGuard(None, 8000, "token", "launch"), []
    scope = {"type": "http", "path": "/launch", "headers": [(b"host", b"127.0.0.1:8000")]}

    async def send_message(message):
        messages.append(message)

    for _ in range(2):
        asyncio.run(guard(scope, None, send_message))
    assert [message["status"] for message in messages[::2]] == [303, 403]
    assert (b"location", b"/token/") in messages[0]["headers"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["missing.fz"], "cannot read"),
        (["p.fz", "eror=1"], "error"),
        (["p.fz", "--variable", "x"], "force"),
    ],
)
def test_view_invalid_arguments_exits_before_loading_ui(tmp_path, arguments, expected):
    (tmp_path / "p.fz").write_text(PENDULUM)
    command = [sys.executable, "-X", "importtime", "-m", "fuzzylang", "view", *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    messages = [line for line in process.stderr.splitlines() if not line.startswith("import time")]
    assert process.returncode in (1, 2) and expected in "\n".join(messages)
    assert "Traceback" not in process.stderr and "nicegui" not in process.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["check", "p.fz"]])
def test_other_commands_do_not_import_ui_library(tmp_path, arguments):
    (tmp_path / "p.fz").write_text(PENDULUM)
    command = [sys.executable, "-X", "importtime", "-m", "fuzzylang", *arguments]
    imports = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert "typer" in imports and "nicegui" not in imports and "designer" not in imports
