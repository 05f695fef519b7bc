"""Several processes, outages, a proxy, and settings."""

import fcntl
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
import requests

from tests.support.services import Postgres, eventually, free_port, is_listening, program
from tests.support.site import PASSWORD, REPOSITORY, Approver, Site


@pytest.mark.one_pass
def test_many_processes_ride_out_redis_and_postgresql_outages(tmp_path, redis, receiver):
    with ExitStack() as cleanup:
        postgres = cleanup.enter_context(closing(Postgres()))
        shared = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        site = cleanup.enter_context(closing(Site(tmp_path, **shared)))
        site.environment |= {"RUNHOLD_BASE_URL": site.url, "RUNHOLD_WEB_WORKERS": "1"}
        # All at once on an empty database, as on a first deployment.
        other_port = free_port()
        site.start("--only", "web"), site.start("--only", "web", port=other_port)
        for part in ("worker", "worker", "beat", "beat"):
            site.start("--only", part)
        eventually(site.is_ready, seconds=180)
        assert site.log.count("password:") == 1
        site.add_user("dana")
        site.add_agent("disputes", "--owner", "dana")
        site.add_channel("webhook", receiver.url)

        def told():
            return [document["data"]["key"] for document in receiver.documents()]

        for key, begin, end in [
            ("frozen", redis.freeze, redis.thaw),
            ("down", redis.close, redis.start),
        ]:
            begin()
            # These would never return if a request waited for the broker.
            site.stopped_run(key=key)
            end()
            eventually(
                lambda key=key: key in told(), seconds=120, what=f"the alert after Redis was {key}"
            )

        eventually(site.is_ready)
        postgres.stop()
        for path in ("/api/v1/me", "/healthz", "/readyz"):
            down = requests.get(site.url + path, headers={"Authorization": f"Bearer {site.token}"})
            assert (down.status_code, down.headers["Retry-After"]) == (503, "2")
        postgres.start()
        site.url = f"http://127.0.0.1:{other_port}"
        site.api("POST", "/runs", {"goal": "Pay", "key": "silent", "idle_timeout": 1})
        eventually(lambda: "silent" in told(), what="the sweep to recover")
        assert told() == ["frozen", "down", "silent"]
        assert "verifies" in site.run("verify_audit").stdout


@pytest.mark.parametrize("upstream_path", ["", "/"], ids=["path kept", "path stripped"])
@pytest.mark.one_pass
def test_behind_nginx_with_tls_under_a_path(site, certificate, receiver, tmp_path, upstream_path):
    nginx, port = program("nginx"), free_port()
    base = site.environment["RUNHOLD_BASE_URL"] = f"https://127.0.0.1:{port}/ops"
    example = (REPOSITORY / "deploy" / "nginx.conf").read_text()
    example = example.replace(":8000;", f":{site.port}{upstream_path};", 1).replace(
        ":8000", f":{site.port}"
    )
    temporary = "".join(
        f"{kind}_temp_path {tmp_path};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}}"
        f"http {{ access_log {tmp_path}/access; {temporary}"
        f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {certificate};"
        f"ssl_certificate_key {certificate};\n{example} }} }}"
    )
    site.add_user("dana")
    hook_url = site.add_agent("disputes", "--owner", "dana")["hook_url"]
    site.add_channel("webhook", receiver.url)
    site.serve()
    proxy = subprocess.Popen([nginx, "-c", tmp_path / "nginx.conf", "-e", tmp_path / "errors"])
    try:
        eventually(lambda: is_listening(port))
        dana = Approver(base, "dana", PASSWORD, verify=str(certificate))
        for event in ("start", "stop"):
            assert dana.http.post(hook_url, {"key": "k", "event": event}).ok
        link = eventually(receiver.documents)[0]["data"]["review_url"]
        page = dana.decide(link)
        assert (page.url, site.find("k")["status"]) == (link, "approved")
        assert link.startswith(f"{base}/admin/")
        assert all(cookie.secure and cookie.path == "/ops/" for cookie in dana.http.cookies)
        assert "max-age" in page.headers["Strict-Transport-Security"]

        html = (
            page.text + dana.http.get(f"{base}/").text + dana.http.get(f"{base}/api/v1/docs").text
        )
        paths = set(re.findall(r'(?:href=|src=|"url": )"(/[^"]*)"', html))
        assert {"/ops/static/runhold/desk.css", "/ops/api/v1/openapi.json"} <= paths
        assert [p for p in paths if not dana.http.get(base.removesuffix("/ops") + p).ok] == []
        assert "/ops/api/v1/runs" in dana.http.get(f"{base}/api/v1/openapi.json").json()["paths"]
    finally:
        proxy.terminate()
        proxy.wait()
    assert "rhh_" not in (tmp_path / "access").read_text() + site.log
    assert site.run("check", "--deploy", "--fail-level", "WARNING").returncode == 0


@pytest.mark.one_pass
def test_slow_and_broken_uploads_tie_up_nothing(site):
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.serve()
    head = "POST /api/v1/messages HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {site.token}\r\n"
    with ExitStack() as sockets:
        for n in range(100):
            slow = sockets.enter_context(socket.create_connection(("127.0.0.1", site.port)))
            slow.sendall(
                (head + "Content-Length: 1000\r\n\r\nkey=half&amount=1" * (n % 2)).encode()
            )
        assert site.stopped_run(key="whole")["status"] == "stopped"
        too_large = site.api("POST", "/runs", {"goal": "x" * 6_000_000})
        assert (too_large.status_code, too_large.json()["code"]) == (413, "too_large")
    assert [run["key"] for run in site.api("GET", "/runs").json()["items"]] == ["whole"]
    assert "Traceback" not in site.log


@pytest.mark.one_pass
def test_a_write_that_waits_for_sqlite_is_overtaken(sites, tmp_path):
    with closing(sites.on_sqlite(tmp_path)) as site, ThreadPoolExecutor() as pool:
        site.add_user("dana")
        site.add_agent("disputes", "--owner", "dana")
        site.serve()
        with (site.folder / "data" / "runhold.sqlite3-turn").open() as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            write = pool.submit(site.api, "POST", "/runs", {"goal": "Pay"})
            assert all(site.api("GET", "/me").ok for _ in range(20))
            assert not write.done()
        assert write.result().status_code == 201


@pytest.mark.one_pass
def test_a_live_backup_restores(sites, tmp_path):
    site, restored = sites.on_sqlite(tmp_path / "live"), sites.on_sqlite(tmp_path / "restored")
    with closing(site), closing(restored):
        site.add_user("dana")
        site.add_agent("disputes", "--owner", "dana")
        site.serve()
        run = site.api("POST", "/runs", {"goal": "Pay", "key": "k"}).json()
        acknowledged, copied = [], threading.Event()

        def write():
            while not copied.is_set():
                saved = site.api("POST", f"/runs/{run['id']}/checkpoints", {}, run["lease"])
                acknowledged.append(saved.json()["seq"])

        writer = threading.Thread(target=write)
        writer.start()
        before = eventually(lambda: acknowledged)[-1]
        try:
            site.run("backup", restored.folder / "data")
        finally:
            copied.set(), writer.join()
        assert "not empty" in site.run("backup", restored.folder / "data", check=False).stderr
        assert "verifies" in restored.run("verify_audit").stdout

        restored.run("after_restore")
        restored.token = site.token
        restored.serve()
        Approver(restored.url, "dana").decide(restored.find("k")["review_url"])
        claimed = restored.api("POST", f"/runs/{run['id']}/claim").json()
        saved = restored.api("POST", f"/runs/{run['id']}/checkpoints", {}, claimed["lease"])
        assert saved.json()["seq"] > before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://app:hunter2@db/x"),
        ("REDIS_URL", "localhost:6379"),
        ("EMAIL_URL", "smtp://app:hunter2/@mail"),
        ("EMAIL_FROM", "Runhold"),
        ("RUNHOLD_BASE_URL", "runhold.example.com"),
        ("RUNHOLD_SECRET_KEY", "hunter2"),
        ("RUNHOLD_ALLOW_PRIVATE", "yes"),
        ("RUNHOLD_MAX_BODY", "5MB"),
        ("RUNHOLD_REQUIRE_OTP", "maybe"),
        ("RUNHOLD_TIME_ZONE", "Mars"),
        ("RUNHOLD_DATA_DIR", "/dev/null/data"),
    ],
)
@pytest.mark.one_pass
def test_a_bad_setting_stops_the_start_with_its_cure(tmp_path, name, value):
    site = Site(tmp_path)
    failed = site.run("serve", "--port", site.port, check=False, **{name: value})
    assert (failed.returncode, name in failed.stderr) == (1, True)
    assert not re.search("Traceback|hunter2", failed.stderr)


def test_every_setting_is_documented():
    source = "".join(
        (REPOSITORY / "runhold" / name).read_text() for name in ("settings.py", "config.py")
    )
    names = set(re.findall(r'\("((?:RUNHOLD|EMAIL|DATABASE|REDIS)_\w+)"', source))
    manual = (REPOSITORY / "docs/reference/settings.md").read_text()
    assert len(names) > 15
    assert [name for name in names if f"| `{name}`" not in manual] == []
