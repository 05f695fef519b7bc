import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
import time_machine
from django.conf import settings as django_settings
from django.contrib.auth.models import User
from django.db import connection
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import sync_playwright

from checkpoints.models import Agent
from tests.support import services
from tests.support.doors import Api, Person
from tests.support.quick_site import Sites
from tests.support.receivers import HttpReceiver, MailReceiver
from tests.support.site import PASSWORD, REPOSITORY, Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skips are forbidden: {report.longrepr}"
    return report


def pytest_collection_modifyitems(items):
    """Tests that mostly wait for real processes start first, so that no core idles at the end."""
    slow = ["test_drill.py", "test_promises.py", "test_releases.py", "test_production.py"]
    items.sort(key=lambda item: (item.path.name not in slow, item.path.parent.name != "stories"))


# Databases and other servers


@pytest.fixture(scope="session")
def postgres():
    server = services.Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if connection.vendor == "postgresql":
        django_settings.DATABASES["default"]["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture
def redis():
    server = services.Redis()
    yield server
    server.close()


@pytest.fixture
def receivers():
    made = []

    def make(**options):
        made.append(HttpReceiver(**options))
        return made[-1]

    yield make
    for receiver in made:
        receiver.close()


@pytest.fixture
def receiver(receivers):
    return receivers()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, with its key in the same file."""
    file = tmp_path_factory.mktemp("tls") / "loopback.pem"
    command = [services.program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    subject = ["-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, *subject, "-keyout", file, "-out", file], check=True)
    return file


@pytest.fixture
def smtp(settings):
    server = MailReceiver()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server
    server.close()


@pytest.fixture(scope="session")
def sites(tmp_path_factory, django_db_blocker):
    """Makes installations that are quick to set up, for a test that chooses their database."""
    return Sites(tmp_path_factory.mktemp("migrated"), django_db_blocker.unblock)


@pytest.fixture
def site(sites, tmp_path, request):
    """A real installation: SQLite and the embedded broker, or PostgreSQL and Redis."""
    if connection.vendor == "postgresql":
        postgres, redis = map(request.getfixturevalue, ["postgres", "redis"])
        site = sites.on_postgres(tmp_path / "site", postgres, REDIS_URL=redis.url)
    else:
        site = sites.on_sqlite(tmp_path / "site")
    yield site
    site.discard()
    if site.log_file.exists():
        print(site.log, file=sys.stderr)


@pytest.fixture
def new_site(tmp_path, request):
    """Like `site`, but nothing has been set up: it has no key, and its database has no tables."""
    environment = {}
    if connection.vendor == "postgresql":
        postgres, redis = map(request.getfixturevalue, ["postgres", "redis"])
        environment = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    site = Site(tmp_path / "new_site", **environment)
    yield site
    site.discard()


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def axe():
    """The source of axe-core."""
    return (services.node_packages(REPOSITORY / "tests") / "axe-core" / "axe.min.js").read_text()


# The clock


@pytest.fixture
def clock():
    """`clock(seconds)` moves time on."""
    with time_machine.travel(timedelta(0)) as traveller:
        yield traveller.shift


# The cast


@pytest.fixture
def people(db):
    def add(username, **fields):
        details = {"first_name": username.title(), "last_name": "Example", "is_staff": True}
        address = f"{username}@example.com"
        return Person(User.objects.create_user(username, address, PASSWORD, **details | fields))

    return add


@pytest.fixture
def owner(people):
    """Owns the agent, whose policy does not name them."""
    return people("olga")


@pytest.fixture
def approver(people):
    return people("dana")


@pytest.fixture
def administrator(people):
    return people("root", is_superuser=True)


@pytest.fixture
def outsider(people):
    return people("otto")


@pytest.fixture
def agent(owner, approver):
    agent = Agent.objects.create(name="disputes", owner=owner.user)
    agent.approvers.add(approver.user)
    return agent


@pytest.fixture
def api(agent):
    return Api(agent)


@pytest.fixture
def worker(api):
    plan = ["verify", {"id": "pay", "effects": ["credit"]}, "score"]
    return api.start(key="dispute-4711", plan=plan)


@pytest.fixture
def configure(agent):
    def change(**fields):
        for name, value in fields.items():
            setattr(agent, name, value)
        agent.save()

    return change


@pytest.fixture
def second(agent, people, configure):
    """Makes the quorum two, with this person as the other approver."""
    person = people("sam")
    agent.approvers.add(person.user)
    configure(quorum=2)
    return person
