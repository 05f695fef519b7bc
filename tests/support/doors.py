"""The API and the review form, through Django's test client."""

import json
from datetime import timedelta

from bs4 import BeautifulSoup
from django.test import Client
from django.utils import timezone

from checkpoints import liveness
from checkpoints.credentials import tokens
from checkpoints.models import Pulse, Run, Token
from checkpoints.transitions.sweep import sweep


def refused(response, status, code):
    """Assert that this is the named problem, and give its document."""
    assert response["Content-Type"] == "application/problem+json", response.content
    document = response.json()
    assert (response.status_code, document["status"], document["code"]) == (status, status, code), (
        document
    )
    assert document["detail"]
    return document


def ok(response, status=None):
    assert response.status_code in ([status] if status else [200, 201]), response.content
    return response.json()


class Api:
    def __init__(self, agent):
        self.agent, self.token = agent, tokens.issue(agent, Token.Kind.API)

    def post(self, path, body=None, lease=None, key=None, kind="application/json"):
        headers = {"Authorization": f"Bearer {self.token}"}
        headers |= {"Runhold-Lease": lease} if lease else {}
        headers |= {"Idempotency-Key": key} if key else {}
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        return Client().generic("POST", f"/api/v1{path}", data, kind, headers=headers)

    def get(self, path, **query):
        headers = {"Authorization": f"Bearer {self.token}"}
        return Client().get(f"/api/v1{path}", query, headers=headers)

    def start(self, **fields):
        return Worker(self, ok(self.post("/runs", {"goal": "Settle the dispute", **fields}), 201))


class Worker:
    """One lease on one run."""

    def __init__(self, api, document):
        self.api, self.document = api, document
        self.id, self.lease = document["id"], document["lease"]

    def post(self, route, body=None, **options):
        return self.api.post(f"/runs/{self.id}/{route}", body, self.lease, **options)

    def checkpoint(self, step=None, **fields):
        return self.post("checkpoints", {"step": step, **fields})

    def heartbeat(self):
        return self.post("heartbeat")

    def begin(self, name="credit", key=None, **fields):
        return self.post("effects/begin", {"name": name, **fields}, key=key)

    def finish(self, name="credit", outcome="done", key=None, **fields):
        return self.post("effects/finish", {"name": name, "outcome": outcome, **fields}, key=key)

    def stop(self, reason="error", **fields):
        return self.post("stop", {"reason": reason, **fields})

    def complete(self, **fields):
        return self.post("complete", fields)

    def claim(self, key=None):
        return self.api.post(f"/runs/{self.id}/claim", key=key)

    def successor(self):
        return Worker(self.api, ok(self.claim()))

    def view(self):
        return ok(self.api.get(f"/runs/{self.id}"))

    def effect(self, name="credit"):
        return next(effect for effect in self.view()["effects"] if effect["name"] == name)

    def field(self, prefix, effect, *rest):
        """The name of one of an effect's fields in the review form."""
        return "-".join([prefix, str(self.row.effects.get(name=effect).pk), *rest])

    def event_types(self):
        return list(self.row.events.order_by("seq").values_list("type", flat=True))

    @property
    def row(self):
        return Run.objects.get(id=self.id)

    @property
    def review_url(self):
        return f"/admin/checkpoints/run/{self.id}/review/"


def fields_of(page):
    """What a browser would send for the review form on this page, untouched."""
    form = BeautifulSoup(page, "html.parser").select_one("form:has([name=revision])")
    fields = {}
    for control in form.select("input, textarea, select"):
        if control.get("type") in ("radio", "checkbox") and not control.has_attr("checked"):
            continue
        if control.name == "textarea":
            value = control.text.removeprefix("\n").replace("\n", "\r\n")
        elif control.name == "select":
            value = control.select_one("[selected]")["value"]
        else:
            value = control.get("value", "on" if control.get("type") == "checkbox" else "")
        fields[control["name"]] = value
    return fields


class Person:
    """Someone signed in to the admin."""

    def __init__(self, user):
        self.user, self.client = user, Client()
        self.client.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def read(self, url):
        response = self.client.get(url)
        assert response.status_code == 200, response
        return response.text

    def form(self, worker, verdicts=None):
        """The review form as it is shown now, filled in with verdicts by effect name."""
        shown = self.client.get(worker.review_url)
        page = shown.text
        # Someone who may not see the run gets no form, and can still guess at one.
        fields = fields_of(page) if shown.status_code == 200 else {"revision": 1}
        for name, verdict in (verdicts or {}).items():
            fields[worker.field("verdict", name)] = verdict
        return fields

    def submit(self, worker, form, decision="approve", **fields):
        return self.client.post(worker.review_url, {**form, "decision": decision, **fields})

    def attempt(self, worker, decision="approve", verdicts=None, **fields):
        return self.submit(worker, self.form(worker, verdicts), decision, **fields)

    def decide(self, worker, decision, verdicts=None, **fields):
        response = self.attempt(worker, decision, verdicts, **fields)
        assert response.status_code == 302, response.context["error"]

    def approve(self, worker, verdicts=None, **fields):
        self.decide(worker, "approve", verdicts, **fields)


def sweep_as_usual():
    """Sweep as if sweeps had been running all along, however far the clock was moved."""
    now = timezone.now()
    long_ago = now - timedelta(days=3650)
    Pulse.objects.get_or_create(name=liveness.SWEEP, defaults={"at": now, "back_at": long_ago})
    Pulse.objects.filter(name=liveness.SWEEP).update(at=now)
    sweep()
