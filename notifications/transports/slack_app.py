"""A Slack app: one message for each stop, which is edited as the run moves."""

import json
import re
import time
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import ValidationError

from checkpoints.common import keys
from checkpoints.models import EventType
from checkpoints.models.history import DECISION_MADE
from notifications.models import APPROVERS, NEEDS_A_PERSON, Channel
from notifications.net import outbound
from notifications.rendering.standing import ENDINGS
from notifications.rendering.wording import Worded
from notifications.transports import slack
from notifications.transports.base import Outcome, Parcel, Result

MANIFEST = {
    "display_information": {"name": "Runhold", "description": "Tells you of runs that wait"},
    "features": {
        "bot_user": {"display_name": "Runhold"},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
    },
    "oauth_config": {
        "scopes": {"bot": ["chat:write", "chat:write.public", "users:read", "users:read.email"]}
    },
}
CREATE_URL = f"https://api.slack.com/apps?new_app=1&manifest_json={quote(json.dumps(MANIFEST))}"

DEAD_TOKEN = {"token_revoked", "token_expired", "account_inactive", "not_authed"}
DEAD_TOKEN |= {"missing_scope", "invalid_auth"}
DEAD_PLACE = {"channel_not_found", "not_in_channel", "is_archived", "messages_tab_disabled"}
DEAD_PLACE |= {"restricted_action_read_only_channel", "users_not_found"}
MESSAGE_GONE = {"message_not_found", "cant_update_message", "edit_window_closed"}
MESSAGE_GONE |= {"cannot_reply_to_message", "restricted_action_thread_locked", "thread_not_found"}
# A reply repeats the whole message.
LONGEST_REPLY = 256 * 1024
MOST_MENTIONS, LOOKUP_SECONDS, REMEMBER_SECONDS = 20, 4, 3600


class Refused(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.error = outcome, outcome.reply


class SlackApp(slack.Slack):
    name, label = "slack_app", "Slack app"
    follow_ups = (DECISION_MADE, *ENDINGS)
    secret_label, needs_secret, known_urls = "bot token", True, ()

    def prepare(self, channel: Channel) -> None:
        typed = channel.target.strip()
        # People paste the channel's link, which ends in its id.
        typed = re.sub(r"^https://[\w.-]+/archives/(\w+).*", r"\1", typed)
        if not re.fullmatch(r"#?[\w.-]{1,80}", typed):
            cure = f"such as C0123456789, or `{APPROVERS}` to write to each approver"
            raise ValidationError({"target": f"Give a channel's id or name, {cure}."})
        channel.target = APPROVERS if typed.lower() == APPROVERS else typed

    def shown_target(self, channel: Channel) -> str:
        return "each approver directly" if channel.target == APPROVERS else channel.target

    def warning(self, channel: Channel) -> str | None:
        return None

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        try:
            return self._tell(parcel, worded)
        except Refused as refusal:
            if refusal.error in DEAD_PLACE and parcel.channel.target == APPROVERS:
                # One person who is not in Slack must not switch the channel off for the rest.
                return replace(refusal.outcome, result=Result.FAILED)
            return refusal.outcome

    def _tell(self, parcel: Parcel, worded: Worded) -> Outcome:
        stop, type = parcel.stop, parcel.message.type
        is_wanted = stop is None or type in parcel.channel.events
        if stop is None or not stop.reference:
            if not is_wanted:
                return Outcome(Result.DROPPED, "The stop has no message of its own to edit.")
            return self._post(parcel, self._content(parcel, worded))

        place, _, ts = stop.reference.partition(" ")
        as_stop = replace(parcel, message=stop.message)
        whole = self._content(as_stop, self.word(stop.message, parcel.channel.wording))
        try:
            self._write(parcel, "chat.update", whole | {"channel": place, "ts": ts})
            if is_wanted and type in NEEDS_A_PERSON:
                why = self.escape(parcel.message.data["why"])
                reply = self._content(parcel, worded if worded.is_custom else Worded(why))
                reply |= {"thread_ts": ts, "reply_broadcast": type == EventType.CONFLICT}
                self._write(parcel, "chat.postMessage", reply | {"channel": place})
        except Refused as refusal:
            if refusal.error not in MESSAGE_GONE:
                raise
            is_conflict = type == EventType.CONFLICT
            return self._post(parcel, self._content(parcel, worded) if is_conflict else whole)
        return Outcome(Result.SENT, "The stop's message is up to date.", 200)

    def _post(self, parcel: Parcel, content: dict[str, object]) -> Outcome:
        place = parcel.channel.target
        if place == APPROVERS and not (place := self._member(parcel, parcel.recipient)):
            raise Refused(Outcome(Result.FAILED, "Nobody in Slack has this person's address."))
        posted = self._write(parcel, "chat.postMessage", content | {"channel": place})
        return Outcome(Result.SENT, "ok", 200, reference=f"{posted['channel']} {posted['ts']}")

    def _content(self, parcel: Parcel, worded: Worded) -> dict[str, object]:
        body = "\n".join(filter(None, [self._mentions(parcel), worded.text]))
        text, blocks = self.compose(parcel.message, body)
        # An edit resets `parse`, and Slack would then make links of agent text.
        return {"text": text, "blocks": blocks, "parse": "none"}

    def _mentions(self, parcel: Parcel) -> str:
        """An alert without a mention is better than none, so lookups may fail."""
        if not (parcel.stop and parcel.stop.waits) or parcel.channel.target == APPROVERS:
            return ""
        members, until = [], time.monotonic() + LOOKUP_SECONDS
        for address in parcel.stop.approvers[:MOST_MENTIONS]:
            try:
                members.append(self._member(parcel, address))
            except Refused:
                break
            if time.monotonic() > until:
                break
        return " ".join(f"<@{member}>" for member in members if member)

    def _member(self, parcel: Parcel, address: str) -> str:
        name = keys.digest("slack member", parcel.channel.secret, address)
        if not address:
            return ""
        if member := cache.get(name):
            return str(member)
        try:
            found = self._call(parcel, f"users.lookupByEmail?{urlencode({'email': address})}")
        except Refused as refusal:
            if refusal.error != "users_not_found":
                raise
            return ""
        cache.set(name, found["user"]["id"], REMEMBER_SECONDS)
        return str(found["user"]["id"])

    def _write(self, parcel: Parcel, method: str, content: dict[str, object]) -> dict[str, Any]:
        if method == "chat.postMessage":
            content = {**content, **slack.NO_PREVIEWS}
        try:
            return self._call(parcel, method, content)
        except Refused as refusal:
            if refusal.error not in slack.BAD_BLOCKS:
                raise
            return self._call(parcel, method, content | {"blocks": []})

    def _call(self, parcel: Parcel, method: str, content: object = None) -> dict[str, Any]:
        url = f"{settings.RUNHOLD_SLACK_API_URL}/{method}"
        headers = {"Authorization": f"Bearer {parcel.channel.secret}"}
        verb, body = "GET", b""
        if content is not None:
            verb, body = "POST", json.dumps(content).encode()
            headers["Content-Type"] = "application/json; charset=utf-8"
        try:
            reply = outbound.request(verb, url, body, headers, LONGEST_REPLY)
            answer = dict(json.loads(reply.text)) if reply.status == 200 else {}
        except outbound.Unreachable as error:
            raise Refused(Outcome(Result.RETRY, str(error))) from None
        except (ValueError, TypeError):
            raise Refused(Outcome(Result.RETRY, "The reply is not Slack's.")) from None
        # Slack answers 200 to most failures.
        if answer.get("ok"):
            return answer
        name = str(answer.get("error") or reply.text)
        result = Result.DEAD if name in DEAD_TOKEN | DEAD_PLACE else Result.RETRY
        raise Refused(Outcome(result, name, reply.status, self.retry_after(reply)))


TRANSPORT = SlackApp()
