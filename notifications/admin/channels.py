"""Channels: adding one, mending it and rewording it."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html

from checkpoints.admin.pages import route
from checkpoints.common import presses
from checkpoints.models import EventType
from notifications import transports
from notifications.admin import channel_actions
from notifications.admin.channel_form import ChannelForm, problem_with
from notifications.delivery import kept, outbox, retries
from notifications.models import Channel, Delivery
from notifications.rendering import messages as alerts
from notifications.transports import slack_app


@admin.register(Channel)
class ChannelAdmin(admin.ModelAdmin[Channel]):
    form = ChannelForm
    change_form_template = "admin/alerts/channel_form.html"
    list_display = ["__str__", "state", "destination", "serves", "origin"]
    list_select_related = ["agent"]
    actions = None

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[Any]:
        options = ["agent", "events", "tell_outcome", "wording"]
        if obj is None:
            return ["name", "kind", "new_target", "new_secret", *options]
        if obj.origin == Channel.Origin.BUILT_IN:
            return ["destination", "tell_outcome", "wording", "preview"]
        secret = ["new_secret"] if transports.named(obj.kind).secret_label else []
        return ["name", "destination", "new_target", *secret, "enabled", *options, "preview"]

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[str]:
        return ["destination", "preview"]

    def get_form(
        self, request: HttpRequest, obj: Channel | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        # Declared fields are kept by default, even those that this page does not show.
        shown = self.get_fields(request, obj)
        form.base_fields = {name: f for name, f in form.base_fields.items() if name in shown}
        form.wording_problem = getattr(request, "wording_problem", "")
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
            if {"target", "secret", "enabled"} & set(edited):
                retries.try_again(obj)
            if not obj.enabled:
                outbox.give_up(list(obj.deliveries.filter(status=Delivery.Status.PENDING)))
        if warning := transports.named(obj.kind).warning(obj):
            messages.warning(request, warning)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        """The sandbox and a test are slow, so both stay outside the form's transaction."""
        if request.method != "POST" or not self.has_module_permission(request):
            return super().changeform_view(request, object_id, form_url, extra_context)
        request.wording_problem = problem_with(request.POST.get("wording", ""))  # type: ignore[attr-defined]
        with presses.one_at_a_time(request):
            response = super().changeform_view(request, object_id, form_url, extra_context)
        if (
            "_test" in request.POST
            and response.status_code == 302
            and (object_id or "").isdecimal()
        ):
            return channel_actions.send_a_test(request, int(str(object_id)))
        return response

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["slack_app_url"] = slack_app.CREATE_URL
        if channel := context["original"]:
            context["missed"], context["kept_days"] = kept.missed_by(channel).count(), kept.DAYS
            context["signs"] = transports.named(channel.kind).signs_with(channel)
            context["test_events"] = EventType.choices
        return super().render_change_form(request, context, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Channel) -> HttpResponse:
        if obj.enabled and kept.missed_by(obj).exists():
            messages.success(request, f"Saved “{obj}”.")
            return redirect("admin:notifications_channel_change", obj.pk)
        return super().response_change(request, obj)

    def response_add(
        self, request: HttpRequest, obj: Channel, post_url_continue: str | None = None
    ) -> HttpResponse:
        if not presses.is_double_click(obj.created_at):
            messages.info(request, f"“{obj}” was added before, so nothing was changed.")
            return redirect("admin:notifications_channel_change", obj.pk)
        if transports.named(obj.kind).signs_with(obj):
            return channel_actions.show_secret(request, obj)
        messages.success(request, f"Added “{obj}”. Send a test to see that it works.")
        return redirect("admin:notifications_channel_change", obj.pk)

    def get_urls(self) -> list[URLPattern]:
        return [
            route(
                "<int:channel_id>/test/", channel_actions.send_a_test, "notifications_channel_test"
            ),
            route(
                "<int:channel_id>/missed/",
                channel_actions.settle_missed,
                "notifications_channel_missed",
            ),
            route(
                "<int:channel_id>/rotate/",
                channel_actions.rotate_secret,
                "notifications_channel_rotate",
            ),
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
    if transports.named(channel.kind).secret_label:
        typed.append("secret")
    for other in alike:
        if all(getattr(other, name) == getattr(channel, name) for name in typed):
            channel.pk, channel.secret = other.pk, other.secret
            channel.created_at = other.created_at
            return
    channel.save()
