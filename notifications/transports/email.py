"""Email: one message a recipient, because smtplib says nothing of a partial refusal."""

import re
import smtplib
import socket
from contextlib import suppress
from dataclasses import replace
from email.utils import getaddresses, parseaddr
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends import smtp
from django.core.validators import validate_email

from notifications.models import APPROVERS, Channel
from notifications.net.deadlines import Deadline
from notifications.rendering import messages, wording
from notifications.transports.base import Outcome, Parcel, Result, Transport

# Postfix refuses a sender only when it is given the recipient.
_ABOUT_THE_SENDER = re.compile(r"(?i)sender|from address|relay access|authenticat|5\.1\.[78]")


class Email(Transport):
    name, label = "email", "Email"

    def prepare(self, channel: Channel) -> None:
        cure = f"Give addresses with commas between, or `{APPROVERS}` for whoever may resume."
        addresses = []
        for line in filter(str.strip, re.split(r"[;\r\n]", channel.target)):
            for _, address in getaddresses([line.strip(" ,")]):
                addresses.append(APPROVERS if address.lower() == APPROVERS else address)
                try:
                    if addresses[-1] != APPROVERS:
                        validate_email(address)
                except ValidationError:
                    problem = f"{address or line.strip()!r} is not an address."
                    raise ValidationError({"target": f"{problem} {cure}"}) from None
        if not addresses:
            raise ValidationError({"target": cure})
        channel.target = ", ".join(dict.fromkeys(addresses))

    def shown_target(self, channel: Channel) -> str:
        names = (a if a != APPROVERS else "whoever may resume the run" for a in targets(channel))
        return ", ".join(names)

    def warning(self, channel: Channel) -> str | None:
        return None if settings.EMAIL_HOST else "EMAIL_URL is unset, so mail is printed, not sent."

    def send(self, parcel: Parcel, worded: wording.Worded) -> Outcome:
        try:
            mail = self.compose(parcel, worded)
            if not settings.EMAIL_HOST:
                header = f"--- Mail to {parcel.recipient or 'nobody'} (not sent: no EMAIL_URL) ---"
                print(f"\n{header}\n{mail.body}\n---", flush=True)
                return Outcome(Result.PRINTED, "EMAIL_URL is unset.")
            if not parcel.recipient:
                return Outcome(Result.FAILED, "Nobody who should be told has an email address.")
            _hand_over(mail)
        except smtplib.SMTPRecipientsRefused as error:
            return _refused(*next(iter(error.recipients.values())))
        except smtplib.SMTPDataError as error:
            return _refused(error.smtp_code, error.smtp_error)
        except smtplib.SMTPResponseException as error:
            # This takes in a refused login or sender: mend the setting, and the mail still goes.
            return replace(_refused(error.smtp_code, error.smtp_error), result=Result.RETRY)
        except OSError as error:
            return Outcome(Result.RETRY, f"The mail server: {error.strerror or error}")
        except ValueError as error:
            return Outcome(Result.FAILED, f"The mail cannot be built: {error}")
        return Outcome(Result.SENT, "The mail server accepted it.", 250)

    def compose(self, parcel: Parcel, worded: wording.Worded) -> EmailMultiAlternatives:
        message = parcel.message
        headers = {
            "Message-ID": _message_id(parcel.id),
            "Auto-Submitted": "auto-generated",
            "X-Auto-Response-Suppress": "All",
        }
        subject = f"[Runhold] {message.title}"
        if parcel.follows:
            headers["In-Reply-To"] = headers["References"] = _message_id(parcel.follows)
            # Gmail threads only mail whose subjects match.
            subject = f"Re: [Runhold] Run stopped: {messages.run_name(message.data)}"
        title = self.escape(message.title)
        text = f"{title}\n\n{worded.text}\n\n{message.link_label}: {message.link}"
        mail = EmailMultiAlternatives(subject, text, to=[parcel.recipient], headers=headers)
        context: dict[str, object] = {
            "title": title,
            "lines": [(label, self.escape(value)) for label, value in message.lines],
            "custom": worded.text if worded.is_custom else None,
            "message": message,
        }
        mail.attach_alternative(wording.render("email.html.j2", context), "text/html")
        return mail


def targets(channel: Channel) -> list[str]:
    return channel.target.split(", ")


def _message_id(id: str) -> str:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return f"<{id}@{domain.encode('idna').decode()}>"


def _refused(code: int, reply: bytes | str) -> Outcome:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    is_final = code >= 500 and not _ABOUT_THE_SENDER.search(text)
    return Outcome(Result.FAILED if is_final else Result.RETRY, text, code if code > 0 else None)


def _hand_over(mail: EmailMultiAlternatives) -> None:
    with Deadline() as deadline:

        class Watched(smtplib.SMTP):
            def _get_socket(self, *args: Any) -> socket.socket:
                connection: socket.socket = super()._get_socket(*args)  # type: ignore[misc]
                deadline.watch(connection)
                return connection

        class WatchedSSL(smtplib.SMTP_SSL, Watched):
            pass

        class Backend(smtp.EmailBackend):
            connection_class = WatchedSSL if settings.EMAIL_USE_SSL else Watched

        backend = Backend()
        try:
            backend.open()
            backend.send_messages([mail])
        finally:
            # Mail that was accepted is sent, however the goodbye goes.
            with suppress(OSError):
                backend.close()


TRANSPORT = Email()
