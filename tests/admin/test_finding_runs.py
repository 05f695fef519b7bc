"""The register's filters and exports, and the time that decisions take."""

import io

import openpyxl
from django.test import Client
from django.utils import timezone

from tests.support.doors import ok

RUNS = "/admin/checkpoints/run/"


def test_labels_and_dates_narrow_the_register_and_the_queue(api, approver, clock):
    ok(api.start(key="old-one", labels={"team": "cards"}).stop())
    first_day = timezone.localdate()
    clock(86400)
    ok(api.start(key="new-one", labels={"team": "loans"}).stop())
    approver.client.force_login(approver.user, "django.contrib.auth.backends.ModelBackend")
    for url, expected in [
        ("/admin/?label=team:cards", (True, False)),
        (f"{RUNS}?label=team:loans&from=&until=&status__exact=", (False, True)),
        (f"{RUNS}?until={first_day}", (True, False)),
        (f"{RUNS}?from={timezone.localdate()}", (False, True)),
    ]:
        page = approver.client.get(url, follow=True).text
        assert ("old-one" in page, "new-one" in page) == expected
    assert "year first" in approver.client.get(f"{RUNS}?from=03/04/2027").text


def test_filters_outlast_a_bulk_reject(worker, approver):
    ok(worker.stop())
    chosen = {"action": "reject", "_selected_action": worker.row.id}
    assert "reject/?agent=disputes" in approver.client.post(f"{RUNS}?agent=disputes", chosen).text
    shown = {"shown": f"{worker.row.id}:{worker.row.revision}"}
    assert approver.client.post(f"{RUNS}reject/?agent=disputes", shown).url.endswith("=disputes")


def test_the_workbook_keeps_text_and_says_who_decided(api, approver, second):
    worker = api.start(key="0070431", goal="=1+1")
    ok(worker.stop()), approver.approve(worker), second.approve(worker)
    file = io.BytesIO(approver.client.get(f"{RUNS}export.xlsx").getvalue())
    headings, cells = openpyxl.load_workbook(file).active.rows
    row = {heading.value: cell for heading, cell in zip(headings, cells, strict=True)}
    assert (row["key"].value, row["goal"].data_type) == ("0070431", "s")
    assert row["decided_by"].value == "Dana Example, Sam Example"


def test_the_time_to_a_decision_is_shown_by_agent(api, approver, clock, settings):
    for seconds in (60, 120, 7200):
        ok((worker := api.start()).stop())
        clock(seconds), approver.approve(worker)
    assert "Median 2 minutes, slowest 2 hours" in approver.read("/admin/")
    settings.RUNHOLD_METRICS_TOKEN = "secret"
    metrics = Client().get("/metrics", headers={"Authorization": "Bearer secret"}).text
    assert 'runhold_decision_median_seconds{agent="disputes"} 12' in metrics
