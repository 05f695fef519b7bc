"""Signed webhooks, as Standard Webhooks describes them."""

import base64
import json
import secrets
from datetime import timedelta

from standardwebhooks import Webhook as Signer

from checkpoints.common import clock
from checkpoints.common.text import cut, rfc3339
from notifications.models import Channel
from notifications.rendering.messages import Message
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Transport

OVERLAP = timedelta(hours=24)


class Webhook(Transport):
    name, label = "webhook", "Webhook"
    paced = False

    def escape(self, text: str) -> str:
        return text

    def prepare(self, channel: Channel) -> None:
        super().prepare(channel)
        channel.secret = channel.secret or _new_secret()

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        channel, now = parcel.channel, clock.estimate()
        body = json.dumps(payload(parcel.id, parcel.message, worded), ensure_ascii=False)
        signing = [channel.secret]
        if channel.old_secret_until and now < channel.old_secret_until:
            signing.append(channel.old_secret)
        headers = {
            "webhook-id": parcel.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(Signer(s).sign(parcel.id, now, body) for s in signing),
            # Or Zapier would unpack agent text that happens to be JSON.
            "X-Recurse-Parse": "false",
        }
        return self.post(channel.target, body.encode(), headers)


def payload(id: str, message: Message, worded: Worded) -> dict[str, object]:
    data = {**message.data, "message": cut(worded.text, 4000)}
    return {"id": id, "type": message.type, "timestamp": rfc3339(message.at), "data": data}


def rotate_secret(channel: Channel) -> None:
    """Sign with both secrets for a day, so that the receiver can change over in its own time."""
    channel.old_secret, channel.secret = channel.secret, _new_secret()
    channel.old_secret_until = clock.now() + OVERLAP
    channel.save(update_fields=["secret", "old_secret", "old_secret_until"])


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


TRANSPORT = Webhook()
