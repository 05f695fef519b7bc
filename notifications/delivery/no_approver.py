"""Mails the administrators when a change of people leaves something that nobody can approve."""

from django.db import transaction

from checkpoints.common.signals import outbox_filled
from checkpoints.rules import policy
from checkpoints.selectors import stranded
from notifications.models import Channel, Delivery

TITLE = "Nobody is left to approve"
MOST_LINES = 10


def after_a_change(type: str, **kwargs: object) -> None:
    if type.startswith(("account.", "group.")):
        transaction.on_commit(_tell_administrators, robust=True)


def _tell_administrators() -> None:
    if not (found := stranded.now()):
        return
    lines = [["Stranded", f"{stranded.name_of(each)}. {why}"] for each, why in found[:MOST_LINES]]
    lines.append(["What to do", "Open Runhold, and follow the warning at the top of the page."])
    notice, mail = {"title": TITLE, "lines": lines}, Channel.built_in()
    latest = mail.deliveries.filter(event=None, notice__title=TITLE).first()
    if latest is None or latest.notice != notice:
        for to in policy.addresses_of(policy.administrators()):
            Delivery.objects.create(channel=mail, recipient=to, notice=notice)
        outbox_filled.send_robust(Delivery)
