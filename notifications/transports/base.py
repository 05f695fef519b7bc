"""A transport formats, sends, and says whether a failure is worth another try."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from enum import StrEnum
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from checkpoints.common import clock
from checkpoints.common.text import cut, storable
from notifications.models import Channel
from notifications.net import outbound
from notifications.rendering import wording
from notifications.rendering.masking import MASK, mask
from notifications.rendering.messages import Message

LONGEST_REPLY = 200
LONGEST_WAIT = 24 * 3600
ZERO_WIDTH_SPACE = "\u200b"
_LIVE = re.compile(r"(?i)@(?=\w)|:(?=//)|\bwww(?=\.)|\bmailto(?=:)|\](?=\()")


class Result(StrEnum):
    SENT = "sent"
    PRINTED = "printed"
    # The run has moved on, and there is nothing left to say.
    DROPPED = "dropped"
    RETRY = "retry"
    # This message will never be taken.
    FAILED = "failed"
    # No message will.
    DEAD = "dead"


@dataclass(frozen=True)
class Outcome:
    result: Result
    reply: str
    status_code: int | None = None
    retry_after: float | None = None
    # What the service calls the message, if a later one may edit it.
    reference: str = ""

    def __str__(self) -> str:
        return f"{self.status_code or ''} {self.reply}".strip()


@dataclass(frozen=True)
class Stop:
    """The stop that an event belongs to, as it stands now."""

    id: str
    message: Message
    waits: bool
    # Addresses from the accounts of those who may approve it.
    approvers: list[str]
    # The `Outcome.reference` of the message that told this recipient of it.
    reference: str = ""


@dataclass(frozen=True)
class Parcel:
    """Everything that one send needs, so that sending touches no database."""

    id: str
    channel: Channel
    message: Message
    recipient: str = ""
    # The id of the first message that this recipient got about the same run.
    follows: str | None = None
    # Only for a transport that has `follow_ups`.
    stop: Stop | None = None


class Transport(ABC):
    name: str
    label: str
    # People read it: it gets one message a second at most, and a burst as a digest.
    paced = True
    # Events that it gets about a stop that it told of, whatever the channel's own events are.
    follow_ups: tuple[str, ...] = ()
    # What its secret is called, if the service gives one out.
    secret_label = ""
    needs_secret = False
    # Its service's URLs start like this.
    known_urls: tuple[str, ...] = ()

    @abstractmethod
    def send(self, parcel: Parcel, worded: wording.Worded) -> Outcome: ...

    def deliver(self, parcel: Parcel) -> Outcome:
        """Word and send a parcel. The reply that comes back is short and safe to show."""
        worded = self.word(parcel.message, parcel.channel.wording)
        outcome = self.send(parcel, worded)
        reply = outcome.reply
        # Error pages like to repeat the path, which is the secret part of a channel's URL.
        url = urlsplit(parcel.channel.target)
        for secret in (url.path, url.query):
            if url.hostname and len(secret) > 5:
                reply = reply.replace(secret, MASK)
        if parcel.channel.secret:
            reply = reply.replace(parcel.channel.secret, MASK)
        reply = cut(" ".join(storable(mask(reply)).split()), LONGEST_REPLY, "…")
        if worded.problem:
            reply += f" Runhold's own wording was used. {worded.problem}"
        return replace(outcome, reply=reply)

    def escape(self, text: str) -> str:
        """Keep text from becoming a mention or a link, without changing how it looks."""
        return _LIVE.sub(lambda match: match[0] + ZERO_WIDTH_SPACE, text)

    def word(self, message: Message, custom: str) -> wording.Worded:
        return wording.word(message, f"{self.name}.txt.j2", custom, self.escape)

    def prepare(self, channel: Channel) -> None:
        """Check and tidy a channel's target before it is saved."""
        channel.target = channel.target.strip()
        with suppress(ValueError):
            url = urlsplit(channel.target)
            typed_well = channel.target.isprintable() and " " not in channel.target
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and typed_well:
                return
        raise ValidationError({"target": "Give the whole URL, from https:// on, with no spaces."})

    def prepare_secret(self, channel: Channel, typed: str) -> None:
        """A blank keeps the present one."""
        if typed.strip() and not self.secret_label:
            raise ValidationError({"secret": f"{self.label} takes no secret. Leave it blank."})
        if not re.fullmatch(r"[!-~]*", typed.strip()):
            raise ValidationError({"secret": "It has a space or an odd character. Copy it again."})
        channel.secret = typed.strip() or channel.secret
        if self.needs_secret and not channel.secret:
            raise ValidationError({"secret": f"Give the {self.secret_label}."})

    def signs_with(self, channel: Channel) -> bool:
        """Whether the channel's secret is Runhold's own, to be shown and rotated."""
        return bool(channel.secret) and not self.secret_label

    def shown_target(self, channel: Channel) -> str:
        """The target without its secret parts."""
        url = urlsplit(channel.target)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}/•••"

    def warning(self, channel: Channel) -> str | None:
        """What is plainly going to fail, found without a lookup or a connection."""
        host = urlsplit(channel.target).hostname or ""
        with suppress(ValueError):
            address = str(ip_address("127.0.0.1" if host == "localhost" else host))
            if not outbound.is_allowed(address):
                return outbound.refusal_of(address)
        return None

    def post(self, url: str, document: object, headers: Mapping[str, str] = {}) -> Outcome:
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        try:
            reply = outbound.request(
                "POST", url, body, {"Content-Type": "application/json", **headers}
            )
        except outbound.AddressRefused as refusal:
            return Outcome(Result.FAILED, str(refusal))
        except outbound.Unreachable as error:
            return Outcome(Result.RETRY, str(error))
        text = "Redirects are not followed." if 300 <= reply.status < 400 else reply.text
        if 200 <= reply.status < 300:
            return Outcome(Result.SENT, text, reply.status)
        return Outcome(self.judge(reply), text, reply.status, self.retry_after(reply))

    def judge(self, reply: outbound.Reply) -> Result:
        """What a reply other than 2xx means."""
        return Result.DEAD if reply.status == 410 else Result.RETRY

    def retry_after(self, reply: outbound.Reply) -> float | None:
        value = reply.headers.get("Retry-After", "")
        with suppress(ValueError):
            return bounded_wait(float(value))
        with suppress(ValueError, TypeError, OverflowError):
            return bounded_wait((parsedate_to_datetime(value) - clock.estimate()).total_seconds())
        return None


def bounded_wait(seconds: float) -> float | None:
    return None if math.isnan(seconds) else min(max(seconds, 0), LONGEST_WAIT)
