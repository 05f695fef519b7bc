"""P7: what is done to the database behind Runhold's back shows."""

import json

import pytest
from django.contrib.auth.models import Group
from django.db import connection

from checkpoints.history import verify
from checkpoints.models import Decision, Event, Run
from notifications.models import Channel
from tests.support.alerts import add_channel
from tests.support.commands import command
from tests.support.doors import ok

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def story(api, approver):
    worker = api.start(key="k-1", plan=[{"id": "pay", "effects": ["credit", "letter"]}], state=0)
    ok(worker.checkpoint("a", state=1, note={"now": "é"})), ok(worker.checkpoint("b", state=2))
    ok(worker.begin(args={"amount": 40})), ok(worker.stop())
    approver.approve(worker, {"credit": "happened"}, resume_from=1)
    approver.decide(worker, "revoke")
    approver.approve(worker, comment="Fine", resume_from=1)
    ok(worker.successor().complete(result=1))
    ok(worker.finish(result="late"))
    assert command("verify_audit")[0] == 0
    return worker


TAMPERING = [
    "UPDATE event SET actor = 'person:otto' WHERE type = 'decision.made'",
    "UPDATE event SET data = '{}' WHERE type = 'run.stopped'",
    "UPDATE event SET at = '2020-01-01 00:00:00' WHERE type = 'run.approved'",
    "UPDATE event SET key_id = 'x' WHERE type = 'run.approved'",
    "DELETE FROM event WHERE type = 'approval.lapsed'",
    "DELETE FROM event WHERE type = 'effect.done'",
    "DELETE FROM event WHERE run_id IS NOT NULL;"
    "UPDATE run SET history_length = 0, history_head = ''",
    "UPDATE event SET seq = seq + 100 WHERE type = 'checkpoint.saved';"
    "UPDATE event SET seq = 105 - seq WHERE type = 'checkpoint.saved'",
    "UPDATE checkpoint SET state = '9' WHERE seq = 1",
    "UPDATE checkpoint SET note = NULL",
    "UPDATE checkpoint SET seq = seq + 10; UPDATE checkpoint SET seq = 13 - seq",
    "DELETE FROM checkpoint WHERE seq = 2",
    "UPDATE effect SET status = 'failed' WHERE name = 'credit'",
    "UPDATE effect SET args = '{\"amount\":4}' WHERE name = 'credit'",
    "UPDATE effect SET status = 'done' WHERE name = 'letter'",
    "DELETE FROM effect WHERE name = 'letter'",
    "UPDATE decision SET name = 'Otto'",
    "UPDATE decision SET verdicts = '{}'",
    "UPDATE decision SET id = id + 1000 WHERE kind = 'revoke'",
    "DELETE FROM decision WHERE kind = 'revoke'",
    "UPDATE run SET goal = 'Something else'",
    "UPDATE run SET status = 'stopped'",
    "UPDATE run SET set_aside = '[]'",
    "UPDATE run SET state_seq = 2",
    "UPDATE run SET state_seq = NULL",
    "UPDATE run SET note_seq = NULL",
    "UPDATE run SET last_seq = 1",
    "UPDATE run SET resume_from = 1",
    "UPDATE run SET not_before = '2207-01-01 00:00:00'",
    "UPDATE run SET plain_key = 'k-2'",
    "UPDATE effect SET plain_name = 'refund' WHERE name = 'credit'",
    "UPDATE effect SET takes_any_args = TRUE WHERE name = 'credit'",
    "UPDATE effect SET other_args = '1' WHERE name = 'credit'",
    "UPDATE effect SET status_in_backup = 'proposed' WHERE name = 'letter'",
    "UPDATE payload SET result = '2'",
    "UPDATE payload SET plan = 'junk'",
    "DELETE FROM payload",
]


@pytest.mark.parametrize("sql", TAMPERING)
def test_tampering_is_found_and_the_run_is_named(story, sql):
    sql = sql.replace("UPDATE ", "UPDATE checkpoints_").replace("FROM ", "FROM checkpoints_")
    for statement in sql.split(";"):
        connection.cursor().execute(statement)
    status, output = command("verify_audit")
    assert status == 1
    assert f"Run {story.id} ('k-1')" in output


def test_the_newest_events_cannot_be_cut_by_copying_a_mac(worker):
    ok(worker.finish()), ok(worker.finish(result="Said again"))
    ok(worker.stop())
    earlier = worker.row.events.get(seq=2)
    Event.objects.filter(run=worker.id, seq__gt=2).delete()
    Run.objects.update(history_length=2, history_head=earlier.mac)
    assert "after number 2 were removed" in command("verify_audit")[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_finds_what_only_it_can(story, api, tmp_path, encoding):
    export = tmp_path / "export.jsonl"
    text = command("export_audit")[1]
    export.write_text(text + "\n", encoding, newline="\r\n")
    kinds = {json.loads(line)["record"] for line in text.splitlines()}
    assert kinds == {"export", "run", "checkpoint", "effect", "decision", "event", "head", "end"}
    ok(story.finish("letter")), api.start()
    assert command("verify_audit", "--against", export)[0] == 0

    Run.objects.filter(id=story.id).delete()
    assert command("verify_audit")[0] == 0
    status, output = command("verify_audit", "--against", export)
    assert (status, story.id in output) == (1, True)


@pytest.mark.parametrize("content", [None, "", "nonsense", "[]", '{"record":"export"}'])
def test_a_file_that_is_no_whole_export_is_not_a_pass(db, tmp_path, content):
    if content is not None:
        (tmp_path / "export").write_text(content)
    assert command("verify_audit", "--against", tmp_path / "export")[0] == 2


def test_a_decision_says_who_saw_what_and_outlives_the_account(story, approver):
    approver.user.delete()
    first, _, last = Decision.objects.all()
    assert (first.name, first.verdicts_by_effect) == ("Dana Example", {"credit": "happened"})
    assert (last.comment, last.revision > first.revision) == ("Fine", True)
    assert len({first.seen_digest, last.seen_digest} - {""}) == 2
    assert command("verify_audit")[0] == 0


def test_changes_to_agents_accounts_and_channels_are_recorded(agent, administrator, approver):
    before = Event.objects.count()
    secret = "another unusual passphrase"
    form = {"password1": secret, "password2": secret, "usable_password": "true"}
    administrator.client.post(f"/admin/auth/user/{approver.user.pk}/password/", form)
    Group.objects.get(name="Auditor").user_set.add(approver.user)
    agent.approvers.remove(approver.user)
    agent.idle_timeout = 60
    agent.save()
    add_channel("slack", "https://hooks.example.com/s3cr3t")

    events = list(Event.objects.order_by("seq")[before:])
    assert (events[0].actor, events[0].details["name"]) == ("person:root", "dana")
    assert [event.details["changes"] for event in events[:4]] == [
        {"password": "changed"},
        {"groups": {"added": ["Auditor"]}},
        {"approvers": {"removed": ["dana"]}},
        {"idle_timeout": {"was": 900, "now": 60}},
    ]
    assert (events[4].type, "s3cr3t" in events[4].data) == ("channel.added", False)
    assert "approvers removed dana" in administrator.read("/admin/checkpoints/event/")
    Event.objects.filter(id=events[2].id).delete()
    assert "The installation's history" in command("verify_audit")[1]


def test_a_new_key_keeps_old_chains_leases_and_channels(worker, settings):
    channel, old = add_channel("webhook", "https://example.com/in"), settings.SECRET_KEY
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "n" * 50, [old]
    assert command("verify_audit")[0] == 0
    ok(worker.checkpoint())
    assert len(set(worker.row.events.values_list("key_id"))) == 2
    assert command("verify_audit")[0] == 0

    settings.SECRET_KEY_FALLBACKS = []
    assert Channel.objects.get().secret == channel.secret
    assert "RUNHOLD_OLD_SECRET_KEYS" in next(verify.problems())
    settings.SECRET_KEY = old
    assert "another secret key" in command("verify_audit")[1]
