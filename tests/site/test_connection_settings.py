"""DATABASE_URL and REDIS_URL as people paste them, and what the files in deploy/ pass on."""

import shutil
import subprocess
from contextlib import closing

import kombu
import psycopg
import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured
from django.db.utils import ConnectionHandler

from runhold import config
from tests.support.services import Postgres, eventually, free_port, is_listening, program
from tests.support.site import REPOSITORY

pytestmark = pytest.mark.one_pass


@pytest.fixture(scope="module")
def tls_postgres(certificate):
    with closing(Postgres()) as server:
        for name in ("server.crt", "server.key"):
            shutil.copy(certificate, server.folder / name).chmod(0o600)
            if server.user:
                shutil.chown(server.folder / name, server.user)
        with (server.folder / "postgresql.conf").open("a") as file:
            file.write("ssl = on\n")
        server.stop(), server.start()
        yield server


@pytest.fixture
def connect(tls_postgres, monkeypatch, tmp_path, django_db_blocker):
    """Connects as Runhold would with these options in DATABASE_URL, and gives psycopg's handle."""
    databases = []

    def connect(query):
        url = f"postgres://runhold@127.0.0.1:{tls_postgres.port}/postgres?{query}"
        monkeypatch.setenv("DATABASE_URL", url)
        databases.append(ConnectionHandler({"default": config.database(tmp_path)})["default"])
        databases[-1].ensure_connection()
        return databases[-1].connection

    with django_db_blocker.unblock():
        yield connect
        for database in databases:
            database.close()


@pytest.mark.xdist_group("tls_postgres")
@pytest.mark.parametrize(("typed", "meant"), [("None", None), ("none", None), ("0", 0), ("7", 7)])
def test_prepared_statements_can_be_tuned_or_turned_off(connect, typed, meant):
    database = connect(f"prepare_threshold={typed}&application_name=007")
    assert database.prepare_threshold == meant
    assert psycopg.Cursor(database).execute("SHOW application_name").fetchone() == ("007",)


@pytest.mark.xdist_group("tls_postgres")
@pytest.mark.parametrize("query", ["", "sslmode=require"])
def test_a_home_folder_that_cannot_be_read_leaves_tls_on(connect, monkeypatch, tmp_path, query):
    # A loop of links is unreadable even for root.
    (tmp_path / "home").symlink_to(tmp_path / "home")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert connect(query).pgconn.ssl_in_use


@pytest.mark.parametrize(
    ("name", "url", "says"),
    [
        ("DATABASE_URL", "postgres://u:hunter2@db/x?prepare_threshold=off", "prepare_threshold"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?conn_max_age=long", "conn_max_age"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?conn_health_checks=maybe", "conn_health"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?autocommit=False", "autocommit"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?isolation_level=3", "isolation_level"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?pool=true", "pool"),
        ("DATABASE_URL", "postgres://u:hunter2@db/x?schema=public", "schema"),
        ("DATABASE_URL", "sqlite:////data/runhold.sqlite3?timeout=20", "no options"),
        ("REDIS_URL", "redis://:hunter2@cache/0?socket_timeout=5", "socket_timeout"),
        ("REDIS_URL", "redis://:hunter2@cache/runhold", "number"),
        ("REDIS_URL", "redis://:hunter2;x@cache/0", "%3B"),
        ("REDIS_URL", "rediss://:hunter2@cache?ssl_cert_reqs=yes", "ssl_cert_reqs"),
        ("REDIS_URL", "rediss://:hunter2@cache?ssl_ca_certs=/dev/null/ca.pem", "ssl_ca_certs"),
    ],
)
def test_an_option_that_cannot_work_is_refused_by_name(monkeypatch, tmp_path, name, url, says):
    monkeypatch.setenv(name, url)
    with pytest.raises(ImproperlyConfigured, match=f"{name}.*{says}") as refusal:
        config.database(tmp_path), config.redis_url()
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def tls_redis_port(certificate):
    port = free_port()
    listen = ["--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port), "--save", ""]
    tls = ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    command = [program("redis-server"), *listen, *tls, "--tls-auth-clients", "no"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: is_listening(port), what="Redis")
            yield port
        finally:
            server.kill()


def test_rediss_checks_the_certificate_and_the_name(tls_redis_port, certificate, monkeypatch):
    def outcome(host, query=""):
        monkeypatch.setenv("REDIS_URL", f"rediss://{host}:{tls_redis_port}/0{query}")
        with kombu.Connection(config.redis_url()) as broker:
            try:
                return str(broker.channel().client.ping())
            except broker.connection_errors as error:
                return str(error)

    assert "certificate verify failed" in outcome("127.0.0.1")
    assert "mismatch" in outcome("localhost", f"?ssl_ca_certs={certificate}")
    assert outcome("127.0.0.1", f"?ssl_ca_certs={certificate}") == "True"
    assert outcome("127.0.0.1", "?ssl_cert_reqs=none") == "True"


@pytest.mark.parametrize("part", ["web", "worker", "beat"])
def test_compose_passes_on_every_setting(part):
    service = yaml.safe_load((REPOSITORY / "deploy" / "compose.yaml").read_text())["services"][part]
    assert service["env_file"] == ".env"
    # What `environment` lists outranks the file, so it must take the file's value in.
    overridden = {name for name, value in service["environment"].items() if name not in value}
    assert overridden == {"DATABASE_URL", "REDIS_URL"}
