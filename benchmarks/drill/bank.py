"""A payment service that ignores idempotency keys: every request that reaches it is paid."""

import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# A payment outlives the agent that sent it by this long.
CLEARING = 0.2


class Bank(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, payments: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), Teller)
        self.url, self.payments = f"http://127.0.0.1:{self.server_port}", payments
        self._tellers: list[threading.Thread] = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        teller = threading.Thread(
            target=self.process_request_thread, args=(request, client_address), daemon=True
        )
        teller.start()
        self._tellers = [*filter(threading.Thread.is_alive, self._tellers), teller]

    def has_paid(self, key: str) -> bool:
        """The final answer, provided that no live agent is still to send the payment."""
        # Connections are accepted in order: once ours is, every earlier one has its teller.
        with socket.create_connection(("127.0.0.1", self.server_port)) as last_in_line:
            last_in_line.shutdown(socket.SHUT_WR)
            last_in_line.recv(1)
        for teller in self._tellers:
            teller.join()
        return key in self.payments

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Teller(BaseHTTPRequestHandler):
    server: Bank

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        if key := self.rfile.read(int(self.headers.get("Content-Length", 0))).decode():
            time.sleep(CLEARING)
            self.server.payments.append(key)
            self.send_response(204)
            self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
