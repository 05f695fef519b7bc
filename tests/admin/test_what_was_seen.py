"""An auditor can tell what each person saw and chose, and what became of it."""

import html
import re
from datetime import timedelta

import pytest

from checkpoints.common import keys
from checkpoints.history import verify
from checkpoints.models import Decision, Payload
from tests.support.doors import ok


def page(person, worker, name):
    return html.unescape(person.read(worker.review_url.replace("review", name)))


def standings(person, worker):
    listed = page(person, worker, "review").partition("Decisions so far")[2]
    return re.findall(r'class="pill (\w+)"', listed)[::-1]


def test_each_decision_keeps_the_run_as_it_was_seen(worker, approver):
    for amount in (500, 5000):
        ok(
            worker.stop(
                detail=f"Asking {amount}.", proposed=[{"name": "refund", "args": {"eur": amount}}]
            )
        )
        approver.approve(worker)
        worker = worker.successor()
    first, second = (page(approver, worker, f"decisions/{number}") for number in (1, 2))
    assert ("<dd>500</dd>" in first, "Asking 500." in first, "5000" in first) == (True, True, False)
    assert "<dd>5000</dd>" in second
    assert "“refund” (eur 500): Allowed" in page(approver, worker, "review")


def test_the_seen_digest_can_be_worked_out_again(worker, approver):
    ok(worker.checkpoint("verify")), ok(worker.stop(detail="Why"))
    run = worker.row
    ledger = [effect.digest() for effect in run.effects.all()]
    stop = ("stopped", "error", "Why", None)
    expected = keys.digest(
        run.id, run.revision, run.goal, *stop, run.checkpoints.get().digest(), *ledger
    )
    approver.approve(worker)
    assert Decision.objects.get().seen_digest == expected


@pytest.mark.parametrize(
    ("model", "edit"),
    [
        (Decision, {"seen": ""}),
        (Decision, {"choices": ""}),
        (Payload, {"answers": '{"a":"no"}'}),
        (Payload, {"questions": '[{"id":"b"}]'}),
    ],
)
def test_all_of_it_is_sealed(worker, approver, model, edit):
    ok(worker.stop(questions=[{"id": "a", "text": "Well?"}]))
    approver.approve(worker, **{"answer-a": "yes"}), ok(worker.claim())
    model.objects.update(**edit)
    assert "edited" in next(verify.problems())


def test_each_decision_says_what_became_of_it(worker, approver, clock):
    ok(worker.stop())
    approver.approve(worker), approver.decide(worker, "revoke")
    approver.approve(worker), ok(worker.finish("mail"))
    approver.approve(worker), clock(timedelta(days=2)), worker.claim()
    approver.approve(worker), ok(worker.successor().stop())
    approver.approve(worker)
    assert standings(approver, worker) == ["revoked", "used", "voided", "expired", "used", "live"]


def test_half_a_quorum_has_a_standing_too(worker, approver, second, clock):
    ok(worker.stop())
    approver.approve(worker), approver.decide(worker, "revoke")
    approver.approve(worker), clock(timedelta(days=2))
    approver.approve(worker, comment="Typo"), approver.approve(worker, comment="Mended")
    assert standings(approver, worker) == ["revoked", "used", "expired", "voided", "live"]
    second.approve(worker)
    assert ok(worker.claim())["approved_by"][0]["comment"] == "Mended"
    assert standings(approver, worker)[2:] == ["expired", "voided", "used", "used"]


def test_history_reads_as_sentences(worker, approver):
    ok(worker.checkpoint("verify")), ok(worker.begin(args={"to": "Zoë"}))
    ok(worker.stop(proposed=[{"name": "mail"}], questions=[{"id": "a", "text": "Sure?"}]))
    approver.approve(worker, {"credit": "happened"}, comment="Vérifié", **{"answer-a": "Oui"})
    successor = worker.successor()
    ok(successor.begin("mail")), ok(successor.finish("mail", "failed")), ok(successor.complete())
    history = page(approver, worker, "history")
    for words in ("began “credit” (to Zoë)", "Dana Example</strong> approved", "Vérifié", "a Oui"):
        assert words in history
    assert "\\u00e" not in history
