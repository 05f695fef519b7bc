"""What follows when a person leaves the company."""

import pytest
from django.contrib.auth.models import User

from checkpoints.models import Run
from tests.support.alerts import deliver
from tests.support.commands import command
from tests.support.doors import ok
from tests.support.receivers import text_of

pytestmark = pytest.mark.django_db(transaction=True)


def deactivate(person):
    person.user.is_active = False
    person.user.save()


def test_a_run_whose_one_approver_leaves_is_put_right(
    agent, api, approver, people, administrator, smtp, clock
):
    agent.approvers.add((sam := people("sam")).user)
    worker = api.start(key="order-7", approvers=["dana"])
    ok(worker.stop()), deliver()
    page = administrator.read(f"/admin/auth/user/{approver.user.pk}/change/")
    assert "Nobody could approve: the run order-7" in page

    deactivate(approver), people("eve"), clock(2), deliver()
    [mail] = smtp.to("root@example.com")
    assert "the run order-7" in text_of(mail)
    assert "Nobody can approve for the run order-7" in administrator.read("/admin/")
    widen = worker.review_url.replace("review/", "widen/")
    assert "Nothing was changed" in sam.client.post(widen, follow=True).text
    administrator.client.post(widen)
    assert "order-7" in sam.read("/admin/")
    sam.approve(worker)
    assert command("verify_audit")[0] == 0
    Run.objects.update(is_widened=False)
    assert command("verify_audit")[0] == 1


def test_a_deactivated_owner_is_not_mailed(
    agent, worker, owner, approver, administrator, smtp, clock
):
    deactivate(owner), deactivate(approver)
    ok(worker.stop())
    for _ in range(3):
        deliver(), clock(2)
    assert {mail["To"] for mail in smtp.mail} == {"root@example.com"}
    assert any("Run stopped" in mail["Subject"] for mail in smtp.mail)


def test_history_names_people_and_outlives_them(agent, approver, administrator, people, configure):
    configure(owner=people("zoë").user)
    User.objects.filter(username__in=["dana", "olga"]).delete()
    history = administrator.read(f"/admin/checkpoints/agent/{agent.pk}/history/")
    assert "owner was &#x27;olga&#x27;, now &#x27;zoë&#x27;" in history
    assert "approvers removed dana" in history
    changes = administrator.read("/admin/checkpoints/event/?q=Zoë")
    assert ("<h1>Changes</h1>" in changes, "account.added" in changes) == (True, True)
