"""Stand-ins for Slack, webhook endpoints and a mail server, on loopback."""

import email
import email.policy
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.services import free_port


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class HttpReceiver:
    """Answers from `script`, then 200 "ok". An entry is (status, body, headers) or a function."""

    def __init__(self, tls=None):
        self.received, self.script = [], []
        self.closing = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                receiver.received.append(Received(self.path, dict(self.headers), body, time.time()))
                answer = receiver.script.pop(0) if receiver.script else (200, "ok")
                with suppress(OSError):
                    answer(self) if callable(answer) else self.answer(*answer)

            do_GET = do_POST

            def answer(self, status, body="", headers=None):
                self.send_response(status)
                for name, value in {
                    "Content-Length": len(body.encode()),
                    **(headers or {}),
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self.server = Server(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/services/T0/s3cr3tpath"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def hang(self, handler):
        self.closing.wait()

    def documents(self, type=None):
        found = [request.json for request in self.received]
        return [document for document in found if type in (None, document.get("type"))]

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()


class MailReceiver:
    """An SMTP server. `refusals` maps an address to the reply that it gets."""

    def __init__(self, **options):
        self.port, self.options = free_port(), options
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.mail, self.refusals = [], {}
        self.start()

    def start(self):
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=30, **self.options)
        self.controller.start()

    def close(self):
        if self.controller:
            self.controller.stop()
        self.controller = None

    def to(self, address):
        return [message for message in self.mail if message["To"] == address]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.mail.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content().replace("\r\n", "\n")
