"""What Runhold is for: silence, an alert, an approval, a resume, and one payment."""

import signal
import subprocess
from contextlib import closing, contextmanager

from django.db import connection

from tests.support.receivers import MailReceiver, text_of
from tests.support.services import eventually
from tests.support.site import REPOSITORY, Approver, Site, clean_environment

AGENT = REPOSITORY / "tests" / "releases" / "agent.py"


@contextmanager
def empty_site(folder, request, **options):
    """A site whose database has no tables yet, and the mail server that it sends to."""
    if connection.vendor == "postgresql":
        options["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        options["REDIS_URL"] = request.getfixturevalue("redis").url
    with (
        closing(MailReceiver()) as smtp,
        closing(Site(folder, EMAIL_URL=smtp.url, **options)) as site,
    ):
        try:
            yield site, smtp
        finally:
            if site.log_file.exists():
                print(site.log)


def serve(site):
    """With Redis, web, worker and beat are each started alone, as on separate machines."""
    if "REDIS_URL" not in site.environment:
        site.serve()
        return
    site.environment["RUNHOLD_BASE_URL"] = site.url
    for part in ("web", "worker", "beat"):
        site.start("--only", part)
    eventually(site.is_ready, what="the three parts")


def agent_environment(site, client):
    """`client` is the folder that the agent imports `runhold_client` from."""
    ours = {"RUNHOLD_URL": site.url, "RUNHOLD_TOKEN": site.token, "PYTHONPATH": str(client)}
    return clean_environment() | ours


def do_the_main_job(site, smtp, python, client, key="dispute-4711"):
    """The site needs an approver named dana."""
    environment = agent_environment(site, client)

    def agent(fate):
        command = [python, AGENT, key, fate]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
        assert done.stderr.startswith(str(client)), done.stderr
        return done.returncode, done.stdout

    assert agent("dies") == (-signal.SIGKILL, "paid\n")
    review_url = site.await_status(key, "stopped")["review_url"]
    eventually(
        lambda: any(review_url in text_of(mail) for mail in smtp.to("dana@example.com")),
        what="the alert",
    )
    assert agent("lives") == (0, "held\n")
    page = Approver(site.url, "dana").decide(review_url)
    assert agent("lives") == (0, "CR-1 for 40\n")
    assert site.find(key)["status"] == "completed"
    return page
