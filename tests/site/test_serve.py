"""`runhold serve`, as a process."""

import re
import signal
import socket
import stat

import psutil
import pytest
import requests

from tests.support.services import eventually
from tests.support.site import Approver


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_first_start_makes_an_administrator_and_tells_once(new_site):
    site = new_site
    site.serve()
    password = re.search(r"password: (\S+)", site.log)[1]
    assert f"{site.url}/admin/" in site.log
    Approver(site.url, "admin", password)
    assert stat.S_IMODE((site.folder / "data" / "secret_key").stat().st_mode) == 0o600
    assert requests.get(f"{site.url}/static/admin/css/base.css").ok
    assert requests.get(f"{site.url}/healthz").json() == {"ok": True}
    assert "DEBUG" not in requests.get(f"{site.url}/nothing").text
    site.close()
    site.serve()
    assert site.log.count("password:") == 1
    assert "Traceback" not in site.log


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.one_pass
def test_no_child_outlives_the_server(site, ending):
    server = site.serve()
    children = psutil.Process(server.pid).children(recursive=True)
    assert len(children) >= 4
    server.send_signal(ending)
    assert server.wait(60) == (-ending if ending == signal.SIGKILL else 0)
    eventually(lambda: all(map(is_gone, children)), what="the children to end")


def test_parts_that_die_are_restarted_and_nothing_is_lost(site, receiver):
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.add_channel("webhook", receiver.url)
    site.serve()
    site.api("POST", "/runs", {"goal": "Pay", "key": "silent", "idle_timeout": 2})
    killed = [process for name in ("web", "worker", "beat") for process in site.parts(name)]
    for process in killed:
        process.kill()
    assert len(killed) == 3
    assert eventually(receiver.documents)[0]["data"]["key"] == "silent"
    eventually(site.is_ready)
    assert site.find("silent")["status"] == "stopped"


def test_bodies_without_a_length_are_read_and_bounded(site):
    site.environment["RUNHOLD_MAX_BODY"] = "2000"
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.serve()

    def post(*chunks):
        headers = {"Authorization": f"Bearer {site.token}"}
        return requests.post(f"{site.url}/api/v1/runs", iter(chunks), headers=headers)

    assert post(b'{"goal":', b'"Pay"}').json()["goal"] == "Pay"
    assert post(b'{"goal":"', b"x" * 3000, b'"}').status_code == 413
    # Refused on its headers: not one byte of the body has been sent.
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as raw:
        raw.sendall(
            b"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert b" 413 " in raw.recv(100)


@pytest.mark.one_pass
def test_a_busy_port_is_named(site):
    with socket.create_server(("127.0.0.1", site.port)):
        failed = site.run("serve", "--port", site.port, check=False)
    assert failed.returncode == 1
    assert f"port {site.port}" in failed.stderr


def test_another_secret_key_is_refused(site):
    site.add_user("dana")
    failed = site.run("serve", "--port", site.port, check=False, RUNHOLD_SECRET_KEY="k" * 50)
    assert failed.returncode == 1
    assert "another secret key" in failed.stderr


def test_other_commands_link_to_the_address_that_was_bound(site):
    site.add_user("dana")
    site.serve()
    added = site.run("add_agent", "disputes", "--owner", "dana")
    assert f"hook_url: {site.url}/" in added.stdout
