"""Slack's incoming webhooks, and Mattermost's, which read only `text`."""

import re

from notifications.net import outbound
from notifications.rendering.messages import Message
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Result, Transport

HEADER = 150
SECTION = 3000
# Slack has refused blocks of about 13,000 characters in all.
SECTIONS = 3
TEXT = 4000

DEAD = {
    "action_prohibited",
    "channel_is_archived",
    "channel_not_found",
    "invalid_token",
    "no_active_hooks",
    "no_service",
    "no_service_id",
    "no_team",
    "posting_to_general_channel_denied",
    "team_disabled",
}
NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
BAD_BLOCKS = {
    "invalid_blocks_format",
    "invalid_blocks",
    "msg_blocks_too_long",
    "no_text",
    "too_many_attachments",
}


class Slack(Transport):
    name, label = "slack", "Slack"
    known_urls: tuple[str, ...] = ("https://hooks.slack.com/services/",)

    def escape(self, text: str) -> str:
        return super().escape(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        text, blocks = self.compose(parcel.message, worded.text)
        plain = {"text": text, **NO_PREVIEWS}
        outcome = self.post(parcel.channel.target, {**plain, "blocks": blocks})
        if outcome.result == Result.FAILED and outcome.reply.strip() in BAD_BLOCKS:
            return self.post(parcel.channel.target, plain)
        return outcome

    def compose(self, message: Message, body: str) -> tuple[str, list[dict[str, object]]]:
        """The message as text, and as blocks."""
        link = f"<{message.link}|{message.link_label}>"
        # Cut ahead of the link, never through it.
        story = _fit(f"{self.escape(message.title)}\n{body}", TEXT - len(link) - 1)
        return f"{story}\n{link}", self._blocks(message, body, link)

    def judge(self, reply: outbound.Reply) -> Result:
        if reply.status == 410 or reply.text.strip() in DEAD:
            return Result.DEAD
        return Result.FAILED if reply.status == 400 else Result.RETRY

    def _blocks(self, message: Message, body: str, link: str) -> list[dict[str, object]]:
        title = {"type": "plain_text", "text": _fit(self.escape(message.title), HEADER)}
        return [
            {"type": "header", "text": {**title, "emoji": False}},
            *map(_section, _split(body)),
            # A URL button would need an endpoint that answers Slack. A link needs nothing.
            _section(f"*{link}*"),
        ]


def _section(text: str) -> dict[str, object]:
    # Without `verbatim`, Slack makes mentions and links even of escaped text.
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _split(body: str) -> list[str]:
    sections = [""]
    for line in body.splitlines():
        line = _fit(line, SECTION - 1)
        if len(sections[-1]) + len(line) >= SECTION:
            sections.append("")
        sections[-1] += f"{line}\n"
    return [section.strip() for section in sections if section.strip()][:SECTIONS]


def _fit(escaped: str, limit: int) -> str:
    if len(escaped) <= limit:
        return escaped
    return re.sub(r"&\w*$|<[^>]*$", "", escaped[: limit - 1]) + "…"


TRANSPORT = Slack()
