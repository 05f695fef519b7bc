"""Every message owed, and every attempt at it."""

from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from checkpoints.admin.pages import ReadOnly, route, time_column
from checkpoints.common.text import local_time
from checkpoints.selectors import visibility
from notifications.delivery import retries
from notifications.models import Delivery, DeliveryAttempt, Follower

LOOKS = {"sent": "approved", "pending": "stopped", "failed": "doubt"}


class Attempts(ReadOnly, admin.TabularInline[DeliveryAttempt, Delivery]):
    model = DeliveryAttempt
    fields = ["when", "outcome", "status_code", "milliseconds", "reply"]
    readonly_fields = ["when"]
    when = time_column("at", "When")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("notifications.view_delivery")


@admin.register(Delivery)
class DeliveryAdmin(ReadOnly, admin.ModelAdmin[Delivery]):
    change_form_template = "admin/alerts/delivery.html"
    list_display = ["created", "state", "about", "to", "last_reply"]
    list_filter = ["status", "channel"]
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    fields = ["about", "channel", "recipient", "state", "created", "next_try"]
    created = time_column("created_at", "Created")
    inlines = [Attempts]
    actions = ["retry_now"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        latest = DeliveryAttempt.objects.filter(delivery=OuterRef("pk")).order_by("-id")
        deliveries = Delivery.objects.select_related("channel", "event__run").defer("event__data")
        return deliveries.annotate(last_reply=Subquery(latest.values("reply")[:1]))

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<uuid:delivery_id>/retry/", self.retry_one, "notifications_delivery_retry"),
            route("follow/<uuid:run_id>/", follow, "notifications_follow"),
            *super().get_urls(),
        ]

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("notifications.change_channel")

    @admin.action(description="Retry now", permissions=["retry"])
    def retry_now(self, request: HttpRequest, queryset: QuerySet[Delivery]) -> None:
        chosen, retried = queryset.count(), retries.retry_now(queryset)
        if retried:
            messages.success(request, f"{retried} will be sent again now.")
        if retried < chosen:
            why = "being sent right now, or on a channel that is switched off"
            messages.warning(request, f"{chosen - retried} left alone: {why}.")

    def retry_one(self, request: HttpRequest, delivery_id: UUID) -> HttpResponse:
        if request.method != "POST" or not self.has_retry_permission(request):
            raise PermissionDenied
        self.retry_now(request, Delivery.objects.filter(id=delivery_id))
        return redirect("admin:notifications_delivery_change", delivery_id)

    def about(self, delivery: Delivery) -> str:
        if (event := delivery.event) is None:
            return str((delivery.notice or {})["title"])
        url = reverse("admin:checkpoints_run_review", args=[event.run_id])
        return format_html('{}: <a href="{}">{}</a>', event.type, url, event.run)

    def to(self, delivery: Delivery) -> str:
        return delivery.recipient or str(delivery.channel)

    @admin.display(description="Status")
    def state(self, delivery: Delivery) -> str:
        look, word = LOOKS.get(delivery.status, ""), delivery.get_status_display()
        return format_html('<span class="pill {}">{}</span>', look, word)

    def last_reply(self, delivery: Any) -> str | None:
        return str(delivery.last_reply) if delivery.last_reply else None

    def next_try(self, delivery: Delivery) -> str:
        waits = delivery.status == Delivery.Status.PENDING
        when = max(delivery.due_at, delivery.channel.ready_at)
        return local_time(when) if waits else "None"


def follow(request: HttpRequest, run_id: UUID) -> HttpResponse:
    person = visibility.person_of(request)
    run = get_object_or_404(visibility.runs_seen_by(person), id=run_id)
    if request.POST.get("follow") == "yes":
        Follower.objects.get_or_create(run=run, person=person)
        messages.success(request, f"{person.email} will hear of the decision and the completion.")
    elif request.POST.get("follow") == "no":
        Follower.objects.filter(run=run, person=person).delete()
    return redirect("admin:checkpoints_run_review", run.id)
