"""ntfy, for a push to a phone. The target is the topic's URL."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from checkpoints.common.text import cut
from notifications.models import NEEDS_A_PERSON, Channel
from notifications.net import outbound
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Result, Transport

# ntfy turns a message of more than 4,096 bytes into an attachment.
LONGEST_BYTES = 4000
USUAL, HIGH = 3, 4


class Ntfy(Transport):
    name, label = "ntfy", "ntfy"
    secret_label, known_urls = "access token", ("https://ntfy.sh/",)

    def prepare(self, channel: Channel) -> None:
        super().prepare(channel)
        channel.target = channel.target.rstrip("/")
        if not re.search(r"/[-\w]{1,64}$", urlsplit(channel.target).path, re.ASCII):
            raise ValidationError({"target": "Give the topic's URL, as in https://ntfy.sh/TOPIC."})

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        message, url = parcel.message, urlsplit(parcel.channel.target)
        root, _, topic = url.path.rpartition("/")
        document = {
            "topic": topic,
            "title": cut(self.escape(message.title), 200, "…"),
            "message": worded.text.encode()[:LONGEST_BYTES].decode(errors="ignore"),
            "click": message.link,
            "priority": HIGH if message.type in NEEDS_A_PERSON else USUAL,
        }
        token = parcel.channel.secret
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        outcome = self.post(url._replace(path=f"{root}/").geturl(), document, headers)
        # The reply repeats the topic, which may be the only secret.
        return Outcome(Result.SENT, "ok", 200) if outcome.result == Result.SENT else outcome

    def judge(self, reply: outbound.Reply) -> Result:
        return Result.FAILED if reply.status in (400, 413) else Result.RETRY


TRANSPORT = Ntfy()
