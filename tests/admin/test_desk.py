"""The queue, the register, and who sees what."""

import csv
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from checkpoints.models import Agent, Run
from tests.support.alerts import deliver
from tests.support.doors import Api, ok, refused, sweep_as_usual

RUNS, AGENTS = "/admin/checkpoints/run/", "/admin/checkpoints/agent/"


def stopped(api, **fields):
    worker = api.start(**fields)
    ok(worker.stop())
    return worker


@pytest.fixture
def auditor(people):
    person = people("audrey")
    person.user.groups.add(Group.objects.get(name="Auditor"))
    return person


def test_the_queue_has_doubts_first_and_approve_leads_to_the_next(api, approver, owner):
    oldest, newer, doubtful, _ = stopped(api), stopped(api), api.start(), api.start()
    ok(doubtful.begin()), ok(doubtful.stop("budget_cap"))
    page = approver.read("/admin/")
    assert re.findall(r"run/([\w-]+)/review", page) == [doubtful.id, oldest.id, newer.id]
    assert re.search(r"hit an error</span> <strong>2<.*its budget</span> <strong>1<", page, re.S)
    assert "Nothing is waiting for you" in owner.read("/admin/")

    def approve_and_next(worker, verdicts=None):
        form = {**approver.form(worker, verdicts), "decision": "approve"}
        return approver.client.post(f"{worker.review_url}?then=next", form).url

    assert approve_and_next(doubtful, {"credit": "happened"}) == oldest.review_url
    assert approve_and_next(oldest) == newer.review_url
    assert approve_and_next(newer) == "/admin/"


def test_the_chart_covers_fourteen_days_of_ones_own_agents(api, approver, outsider, clock):
    stopped(api)
    assert "<rect" in approver.read("/admin/")
    assert "<rect" not in outsider.read("/admin/")
    clock(timedelta(days=15))
    assert "<rect" not in approver.read("/admin/")


def test_a_stalled_sweep_is_a_banner(approver):
    assert "No sweep has run" in approver.read("/admin/")
    sweep_as_usual()
    assert "No sweep has run" not in approver.read("/admin/")


def test_a_new_installation_shows_three_steps(administrator, api):
    assert "Three steps" in administrator.read("/admin/")
    api.start()
    assert "Three steps" not in administrator.read("/admin/")


def test_query_counts_do_not_grow_with_rows(api, worker, approver, administrator):
    def grow(rows):
        for n in range(rows):
            stopped(api)
            ok(worker.checkpoint(f"s{rows}{n}", result=n, state=n, note={"now": "x"}))
            ok(worker.finish(f"e{rows}{n}", result=n))
        deliver()

    def counts():
        urls = ["/admin/", RUNS, worker.review_url, worker.review_url.replace("review", "history")]
        pages = [(approver, url) for url in urls] + [
            (administrator, "/admin/notifications/delivery/")
        ]
        for person, url in pages:
            with CaptureQueriesContext(connection) as queries:
                person.read(url)
            yield len(queries)

    grow(2)
    few = list(counts())
    grow(15)
    assert list(counts()) == few


def test_people_see_only_their_agents(worker, owner, approver, auditor, outsider):
    ok(worker.checkpoint(state="private"))
    ok(worker.stop())
    behind = ["review", "history", "checkpoints", "checkpoints/1", "checkpoint/1/state"]
    for person in (owner, approver, auditor, outsider):
        sees = person is not outsider
        for url in (RUNS, AGENTS):
            assert ("disputes" in person.read(url)) is sees
        assert (b"disputes" in person.client.get(f"{RUNS}export/").getvalue()) is sees
        for page in behind:
            response = person.client.get(f"{RUNS}{worker.id}/{page}/")
            assert response.status_code == (200 if sees else 403)
            assert sees or not re.search("dispute|private", response.text)


def test_an_auditor_changes_nothing(agent, worker, auditor):
    ok(worker.stop())
    assert "agent.added" in auditor.read("/admin/checkpoints/event/")
    assert 'name="action"' not in auditor.read(RUNS)
    assert auditor.attempt(worker, "reject").status_code == 403
    for page in ("change", "connect", "delete"):
        assert (
            auditor.client.post(f"{AGENTS}{agent.pk}/{page}/", {"issue": "api"}).status_code == 403
        )


def test_the_register_searches_and_filters(api, approver):
    noted, other = api.start(key="a"), stopped(api, key="b")
    ok(noted.checkpoint(note={"blocked": ["Waiting on Quayside"]}))
    for query, found in [("q=quayside", noted), ("reason__exact=error&agent=disputes", other)]:
        assert re.findall(r"run/([\w-]+)/review", approver.read(f"{RUNS}?{query}")) == [found.id]


def test_bulk_rejection_is_confirmed_and_bound_to_revisions(api, approver, owner):
    workers = [stopped(api), stopped(api), api.start()]
    chosen = {"action": "reject", "_selected_action": [worker.id for worker in workers]}
    confirmation = approver.client.post(RUNS, chosen).text
    assert "1 left out" in confirmation
    shown = re.findall(r'name="shown" value="(.+?)"', confirmation)
    owner.client.post(f"{RUNS}reject/", {"shown": shown})
    assert not Run.objects.filter(status="rejected").exists()
    ok(workers[1].finish())
    approver.client.post(f"{RUNS}reject/", {"shown": [*shown, "junk"], "comment": "Old"})
    assert [worker.row.status for worker in workers] == ["rejected", "stopped", "running"]
    assert workers[0].row.detail == "Old"


def test_the_csv_keeps_formulas_as_text(api, approver):
    goals = ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1", 'Café, "two"\nlines']
    for goal in goals:
        stopped(api, goal=goal)
    api.start()
    content = approver.client.get(f"{RUNS}export/?status__exact=stopped").getvalue()
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines(keepends=True)))
    assert [row["goal"] for row in reversed(rows)] == [f"'{g}" for g in goals[:5]] + goals[5:]


def test_the_review_page_warns_of_what_the_ledger_lacks(worker, approver, clock):
    ok(worker.checkpoint("pay", state={"n": 1, "same": 0}, note={"next": ["Keep", "Drop"]}))
    ok(worker.checkpoint(state={"n": 2, "same": 0}, note={"next": ["Keep", "Add"]}))
    ok(worker.stop(proposed=[{"name": "wire", "args": {"amount": "\u202e009"}}]))
    page = approver.read(worker.review_url)
    assert page.index("Side effect not recorded") < page.index("The agent\u2019s own account")
    assert ("stale" in page, "\u202e" in page, "\\u202e009" in page) == (False, False, True)
    clock(timedelta(days=2))
    assert "This checkpoint is stale" in approver.read(worker.review_url)
    changes = approver.client.get(f"{RUNS}{worker.id}/checkpoints/2/").context["changes"]
    assert [tuple(vars(c).values()) for c in changes] == [
        ("Next", "Drop", "Add"),
        ("State: n", "1", "2"),
    ]


def test_a_huge_state_stays_out_of_the_page(worker, approver):
    ok(worker.checkpoint(state="x" * 5_000_000))
    page = approver.read(worker.review_url)
    assert len(page) < 50_000
    whole = approver.client.get(re.search(r'href="(\S+)">Open all', page)[1])
    assert (len(whole.content), whole["Content-Type"]) == (5_000_002, "text/plain; charset=utf-8")


def test_a_form_makes_an_agent_and_shows_its_tokens_once(administrator, approver):
    form = {"name": "pay", "owner": approver.user.pk, "quorum": 2, "gated_effects": "refund"}
    form |= {"idle_timeout": 60, "approval_ttl": 600, "remind_after": 60}
    assert "quorum is 2" in administrator.client.post(f"{AGENTS}add/", form).text
    page = administrator.client.post(f"{AGENTS}add/", form | {"quorum": 1}).text
    token = re.search(r"rht_\w+", page)[0]
    me = Client().get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})
    assert (ok(me)["gated_effects"], "/hooks/rhh_" in page) == (["refund"], True)
    assert token not in administrator.read(f"{AGENTS}{Agent.objects.get().pk}/connect/")


def test_an_owner_rotates_and_revokes_tokens_but_cannot_name_themselves(agent, owner):
    api, url = Api(agent), f"{AGENTS}{agent.pk}/"
    page = owner.client.post(f"{url}connect/", {"rotate": agent.tokens.get().pk}).text
    refused(api.get("/me"), 401, "unauthorized")
    api.token = re.search(r"rht_\w+", page)[0]
    form = {**ok(api.get("/me")), "approvers": owner.user.pk, "gated_effects": "refund"}
    form = {name: value for name, value in form.items() if value is not None}
    assert owner.client.post(f"{url}change/", form).status_code == 302
    me = ok(api.get("/me"))
    assert (me["who_may_resume"], me["gated_effects"]) == (["dana"], ["refund"])
    owner.client.post(f"{url}connect/", {"revoke": agent.tokens.get(revoked_at=None).pk})
    refused(api.get("/me"), 401, "unauthorized")


@pytest.mark.parametrize(
    "query", ["started_at__year=0", "goal__regex=(", "status__exact=%00", "days=x", "q=%00"]
)
def test_a_hand_made_filter_is_no_500(worker, approver, query):
    for page in ("", "export/"):
        assert approver.client.get(f"{RUNS}{page}?{query}").status_code in (200, 400)
    assert (
        approver.client.post(RUNS, {"action": "reject", "_selected_action": "x"}).status_code == 400
    )
