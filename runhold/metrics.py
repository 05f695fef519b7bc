"""Prometheus metrics. They are read from the database, so every web process gives the same."""

import hmac
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from checkpoints import liveness
from checkpoints.common import clock
from checkpoints.common.errors import Refusal
from checkpoints.common.responses import problem
from checkpoints.models import Agent, Event, Pulse, Run, Status
from checkpoints.selectors import stats
from notifications.models import Channel, Delivery


class Register:
    def collect(self) -> Iterator[Gauge]:
        yield _by_status("runhold_runs", "Runs.", Run.objects.all(), Status.values)
        waiting = Run.objects.filter(status=Status.STOPPED).aggregate(since=Min("stopped_at"))
        oldest = _age(waiting["since"]) if waiting["since"] else 0
        yield Gauge("runhold_oldest_waiting_run_seconds", "The longest wait for a person.", oldest)
        sweep = Pulse.objects.filter(name=liveness.SWEEP).first()
        age = _age(sweep.at) if sweep else float("inf")
        yield Gauge("runhold_sweep_age_seconds", "Time since the last sweep.", age)
        depth = Event.objects.filter(pending=True).count()
        depth += Delivery.objects.filter(status=Delivery.Status.PENDING).count()
        yield Gauge("runhold_outbox_depth", "Events and deliveries that are still owed.", depth)
        deliveries = Delivery.objects.all()
        yield _by_status("runhold_deliveries", "Deliveries.", deliveries, Delivery.Status.values)
        times = stats.decision_times(Agent.objects.all())
        for name in ("median", "slowest"):
            about = f"The {name} time from a stop to a decision, in {stats.CHART_DAYS} days."
            gauge = Gauge(f"runhold_decision_{name}_seconds", about, labels=["agent"])
            for each in times:
                gauge.add_metric([each.agent], getattr(each, name))
            yield gauge
        dead = Channel.objects.exclude(dead_because="").count()
        yield Gauge("runhold_dead_channels", "Channels that Runhold has switched off.", dead)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    token, given = settings.RUNHOLD_METRICS_TOKEN, request.headers.get("Authorization", "")
    if not (token and hmac.compare_digest(given.encode(), f"Bearer {token}".encode())):
        return problem(Refusal("unauthorized", "Send RUNHOLD_METRICS_TOKEN as the bearer token."))
    return HttpResponse(generate_latest(Register()), CONTENT_TYPE_LATEST)


def _by_status(
    name: str, about: str, rows: QuerySet[Run] | QuerySet[Delivery], statuses: list[str]
) -> Gauge:
    counts = dict(rows.order_by().values_list("status").annotate(rows=Count("*")))
    gauge = Gauge(name, about, labels=["status"])
    for status in statuses:
        gauge.add_metric([status], counts.get(status, 0))
    return gauge


def _age(moment: datetime) -> float:
    return (clock.now() - moment).total_seconds()
