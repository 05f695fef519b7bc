"""Discord's webhooks."""

import json
import re
from contextlib import suppress
from importlib.metadata import version
from urllib.parse import urlsplit

from django.conf import settings

from checkpoints.common.text import cut
from notifications.net import outbound
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Result, Transport, bounded_wait

CONTENT = 2000
SUPPRESS_EMBEDS = 4


class Discord(Transport):
    name, label = "discord", "Discord"
    known_urls = ("https://discord.com/api/webhooks/", "https://discordapp.com/api/webhooks/")

    def escape(self, text: str) -> str:
        return re.sub(r"[\\*_~`|<>\[\]]", r"\\\g<0>", super().escape(text))

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        message = parcel.message
        link = f"\n[{message.link_label}](<{message.link}>)"
        story = cut(f"**{self.escape(message.title)}**\n{worded.text}", CONTENT - len(link), "…")
        document = {
            "content": story + link,
            "allowed_mentions": {"parse": []},
            "flags": SUPPRESS_EMBEDS,
        }
        # Without `wait`, Discord answers 204 even for a message that it did not save.
        url = urlsplit(parcel.channel.target)
        waiting = url._replace(query=f"{url.query}&wait=true".lstrip("&")).geturl()
        # Discord may block a caller that does not name itself in this form.
        agent = f"DiscordBot ({settings.RUNHOLD_BASE_URL}, {version('runhold')})"
        return self.post(waiting, document, {"User-Agent": agent})

    def judge(self, reply: outbound.Reply) -> Result:
        # Discord restricts a caller that goes on using a deleted webhook.
        if reply.status in (401, 404, 410):
            return Result.DEAD
        return Result.FAILED if reply.status == 400 else Result.RETRY

    def retry_after(self, reply: outbound.Reply) -> float | None:
        with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
            return bounded_wait(float(json.loads(reply.text)["retry_after"]))
        return super().retry_after(reply)


TRANSPORT = Discord()
