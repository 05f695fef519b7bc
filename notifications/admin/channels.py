"""Channels: adding one, trying it, rewording it and rotating its secret."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html
from django.views.decorators.http import require_http_methods, require_POST

from checkpoints.admin.pages import page, route
from checkpoints.common import keys, presses
from checkpoints.models.base import time_ordered_id
from checkpoints.selectors import visibility
from notifications import transports
from notifications.admin.channel_form import ChannelForm
from notifications.delivery import outbox
from notifications.models import APPROVERS, Channel, Delivery
from notifications.rendering import messages as alerts
from notifications.transports import email, webhook
from notifications.transports.base import Parcel, Result


@admin.register(Channel)
class ChannelAdmin(admin.ModelAdmin[Channel]):
    form = ChannelForm
    change_form_template = "admin/alerts/channel_form.html"
    list_display = ["__str__", "destination", "serves", "origin", "state"]
    list_select_related = ["agent"]
    actions = None

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[Any]:
        options = ["agent", "events", "tell_outcome", "wording"]
        if obj is None:
            return ["name", "kind", "new_target", *options]
        if obj.origin == Channel.Origin.BUILT_IN:
            return ["destination", "tell_outcome", "wording", "preview"]
        return ["name", "destination", "new_target", "enabled", *options, "preview"]

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[str]:
        return ["destination", "preview"]

    def get_form(
        self, request: HttpRequest, obj: Channel | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        # Declared fields are kept by default, even those that this page does not show.
        shown = self.get_fields(request, obj)
        form.base_fields = {name: f for name, f in form.base_fields.items() if name in shown}
        return form

    def has_delete_permission(self, request: HttpRequest, obj: Channel | None = None) -> bool:
        built_in = obj is not None and obj.origin == Channel.Origin.BUILT_IN
        return super().has_delete_permission(request, obj) and not built_in

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Deliveries cannot be deleted one by one, but they go with their channel.
        [channel] = objs
        counts = {"channels": 1, "deliveries": channel.deliveries.count()}
        waiting = channel.deliveries.filter(status=Delivery.Status.PENDING).count()
        protected = [f"{waiting} unsent alerts. Switch the channel off first."] if waiting else []
        return [str(channel)], counts, set(), protected

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        if not change:
            _add_unless_present(obj)
        else:
            obj.dead_because = "" if obj.enabled else obj.dead_because
            # A sender may be writing the other columns.
            edited = [name.removeprefix("new_") for name in form.changed_data]
            obj.save(update_fields=[*edited, "dead_because"])
            if not obj.enabled:
                outbox.give_up(list(obj.deliveries.filter(status=Delivery.Status.PENDING)))
        if warning := transports.named(obj.kind).warning(obj):
            messages.warning(request, warning)

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if request.method != "POST":
            return super().add_view(request, form_url, extra_context)
        with presses.one_at_a_time(request):
            return super().add_view(request, form_url, extra_context)

    def response_add(
        self, request: HttpRequest, obj: Channel, post_url_continue: str | None = None
    ) -> HttpResponse:
        if not presses.is_double_click(obj.created_at):
            messages.info(request, f"“{obj}” was added before, so nothing was changed.")
            return redirect("admin:notifications_channel_change", obj.pk)
        if obj.secret:
            return _show_secret(request, obj)
        messages.success(request, f"Added “{obj}”. Send a test to see that it works.")
        return redirect("admin:notifications_channel_change", obj.pk)

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:channel_id>/test/", send_a_test, "notifications_channel_test"),
            route("<int:channel_id>/rotate/", rotate_secret, "notifications_channel_rotate"),
            *super().get_urls(),
        ]

    @admin.display(description="Sends to")
    def destination(self, channel: Channel) -> str:
        transport = transports.named(channel.kind)
        return f"{transport.label}: {transport.shown_target(channel)}"

    def serves(self, channel: Channel) -> str:
        if channel.origin == Channel.Origin.BUILT_IN:
            return "Agents with no other channel"
        return str(channel.agent or "Every agent")

    def state(self, channel: Channel) -> str:
        look, word = ("stopped", "Failing") if channel.failing else ("approved", "On")
        if not channel.enabled:
            look, word = "doubt" if channel.dead_because else "", "Off"
        return format_html('<span class="pill {}">{}</span>', look, word)

    @admin.display(description="Preview, as last saved")
    def preview(self, channel: Channel) -> str:
        example = alerts.example()
        worded = transports.named(channel.kind).word(example, channel.wording)
        text = f"{example.title}\n\n{worded.text}\n\n[{example.link_label}]"
        return format_html('<pre class="preview">{}</pre>', text)


def _add_unless_present(channel: Channel) -> None:
    """A reload or a double click sends the form again, and must not double every alert."""
    alike = Channel.objects.filter(origin=Channel.Origin.PERSON, enabled=True, kind=channel.kind)
    typed = ["name", "target", "agent_id", "events", "tell_outcome", "wording"]
    for other in alike:
        if all(getattr(other, name) == getattr(channel, name) for name in typed):
            channel.pk, channel.secret = other.pk, other.secret
            channel.created_at = other.created_at
            return
    channel.save()


def _editable(request: HttpRequest, channel_id: int) -> Channel:
    if not request.user.has_perm("notifications.change_channel"):
        raise PermissionDenied
    return get_object_or_404(Channel, pk=channel_id)


@require_POST
def send_a_test(request: HttpRequest, channel_id: int) -> HttpResponse:
    """Sent here and now, past the outbox, so that the person sees the real outcome."""
    channel = _editable(request, channel_id)
    transport, recipients = transports.named(channel.kind), [""]
    if transport is email.TRANSPORT:
        own = visibility.person_of(request).email
        recipients = [own if to == APPROVERS else to for to in email.targets(channel)][:3]
    for recipient in recipients:
        parcel = Parcel(f"msg_{time_ordered_id().hex}", channel, alerts.example(), recipient)
        outcome = transport.deliver(parcel)
        test = f"The test to {recipient}" if recipient else "The test"
        if outcome.result == Result.SENT:
            messages.success(request, f"{test} was accepted: {outcome}")
        else:
            messages.error(request, f"{test} was not delivered: {outcome}")
    return redirect("admin:notifications_channel_change", channel.pk)


@require_http_methods(["GET", "HEAD", "POST"])
def rotate_secret(request: HttpRequest, channel_id: int) -> HttpResponse:
    """GET asks first. The form names the secret that it replaces, so it works once."""
    with presses.one_at_a_time(request):
        channel = _editable(request, channel_id)
        if not channel.secret:
            raise PermissionDenied
        current = keys.digest(channel.secret)
        if request.method != "POST":
            title = f"Rotate the signing secret of {channel}?"
            return page(request, "alerts/rotate", title=title, channel=channel, replaces=current)
        replaces = request.POST.get("replaces", current)
        if replaces == current:
            webhook.rotate_secret(channel)
        elif not _was_just_rotated(channel, replaces):
            messages.info(request, "That secret was rotated before, so nothing was changed.")
            return redirect("admin:notifications_channel_change", channel.pk)
    return _show_secret(request, channel)


def _was_just_rotated(channel: Channel, replaced: str) -> bool:
    if channel.old_secret_until is None or keys.digest(channel.old_secret) != replaced:
        return False
    return presses.is_double_click(channel.old_secret_until - webhook.OVERLAP)


def _show_secret(request: HttpRequest, channel: Channel) -> HttpResponse:
    return page(request, "alerts/secret", title=f"Signing secret of {channel}", channel=channel)
