"""Microsoft Teams, through a Workflows trigger that takes an Adaptive Card."""

from checkpoints.common.text import cut
from notifications.net import outbound
from notifications.rendering.wording import Worded
from notifications.transports.base import Outcome, Parcel, Result, Transport

# Teams takes about 28 KB, and a character can need twelve bytes as JSON.
LONGEST = 2000


class Teams(Transport):
    name, label = "teams", "Microsoft Teams"

    def send(self, parcel: Parcel, worded: Worded) -> Outcome:
        message = parcel.message
        lines = [line for line in cut(worded.text, LONGEST, "…").splitlines() if line.strip()]
        card = {
            "type": "AdaptiveCard",
            "version": "1.4",
            "body": [
                _literal(self.escape(message.title), weight="Bolder", size="Medium"),
                *map(_literal, lines[:30]),
            ],
            "actions": [
                {"type": "Action.OpenUrl", "title": message.link_label, "url": message.link}
            ],
        }
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return self.post(parcel.channel.target, {"type": "message", "attachments": [attachment]})

    def judge(self, reply: outbound.Reply) -> Result:
        if "WorkflowTriggerIsNotEnabled" in reply.text:
            return Result.DEAD
        return Result.FAILED if reply.status in (400, 413) else super().judge(reply)


def _literal(text: str, **style: str) -> dict[str, object]:
    # A TextRun, because a TextBlock would read the text as Markdown.
    run = {"type": "TextRun", "text": text, **style}
    return {"type": "RichTextBlock", "spacing": "Small", "inlines": [run]}


TRANSPORT = Teams()
