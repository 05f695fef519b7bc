"""PagerDuty's Events API: a page opens with the stop, and resolves with the decision."""

from checkpoints.common.text import cut
from checkpoints.models import EventType
from notifications.net import outbound
from notifications.rendering.messages import ASKS_FOR_REVIEW
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Result, Transport

DECISIONS = (EventType.APPROVED, EventType.REJECTED)
SUMMARY = 1024


class PagerDuty(Transport):
    name, label = "pagerduty", "PagerDuty"
    paced, follow_ups = False, (*DECISIONS, EventType.LAPSED)
    secret_label, needs_secret = "integration key", True
    known_urls = ("https://events.pagerduty.com/", "https://events.eu.pagerduty.com/")

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        stop, type = parcel.stop, parcel.message.type
        if stop is None:
            # A test, or a conflict in a run that never stopped. No decision will resolve it.
            return self._trigger(parcel, worded, parcel.id)
        # How the stop stands now decides, so a late or repeated event cannot undo a newer one.
        if stop.waits and (type in ASKS_FOR_REVIEW or type == EventType.CONFLICT):
            return self._trigger(parcel, worded, stop.id)
        if not stop.waits and type in DECISIONS:
            return self._enqueue(parcel, "resolve", stop.id)
        if type == EventType.CONFLICT:
            return self._trigger(parcel, worded, parcel.id)
        return Outcome(Result.DROPPED, "There is nothing to page for.")

    def judge(self, reply: outbound.Reply) -> Result:
        if reply.status == 400:
            return Result.DEAD if "routing key" in reply.text.lower() else Result.FAILED
        return Result.RETRY

    def _trigger(self, parcel: Parcel, worded: Worded, key: str) -> Outcome:
        message = parcel.message
        is_grave = message.data.get("in_doubt") or message.type == EventType.CONFLICT
        payload = {
            "summary": cut(self.escape(message.title), SUMMARY, "…"),
            "source": "Runhold",
            "severity": "critical" if is_grave else "error",
            "custom_details": {"details": worded.text},
        }
        links = [{"href": message.link, "text": message.link_label}]
        return self._enqueue(parcel, "trigger", key, payload=payload, links=links)

    def _enqueue(self, parcel: Parcel, action: str, key: str, **more: object) -> Outcome:
        event = {"routing_key": parcel.channel.secret, "event_action": action, "dedup_key": key}
        return self.post(parcel.channel.target, {**event, **more})


TRANSPORT = PagerDuty()
