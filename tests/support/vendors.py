"""Stand-ins for Slack's Web API and PagerDuty, with the limits that their makers document."""

import json
from urllib.parse import parse_qs, urlsplit

from slack_sdk.models.blocks import Block

BOT_TOKEN, ROUTING_KEY = "xoxb-1-test", "k" * 32


class Slack:
    def __init__(self, receiver):
        self.receiver, self.messages, self.errors = receiver, {}, []
        self.members = {"dana@example.com": "U1", "sam@example.com": "U2"}
        self.url = f"http://127.0.0.1:{receiver.port}/api"
        receiver.script += [self.answer] * 1000

    def answer(self, handler):
        [*_, request] = (each for each in self.receiver.received if each.path == handler.path)
        url = urlsplit(handler.path)
        given = json.loads(request.body) if request.body else parse_qs(url.query)
        method = getattr(self, url.path.rpartition(".")[2])
        if handler.headers["Authorization"] != f"Bearer {BOT_TOKEN}":
            reply = {"error": "invalid_auth"}
        elif self.errors and request.body:
            reply = {"error": self.errors.pop(0)}
        else:
            reply = method(given)
        handler.answer(200, json.dumps({"ok": "error" not in reply, **reply}))

    def lookupByEmail(self, given):
        member = self.members.get(given["email"][0])
        return {"user": {"id": member}} if member else {"error": "users_not_found"}

    def postMessage(self, given):
        place, ts = given["channel"].replace("U", "D"), f"1700000000.{len(self.messages):06}"
        return self.store(given | {"channel": place, "ts": ts})

    def update(self, given):
        if self.messages.get(given["ts"], {}).get("channel") != given["channel"]:
            return {"error": "message_not_found"}
        return self.store(given)

    def store(self, message):
        if len(message["text"]) > 4000 or message.get("parse") != "none":
            return {"error": "msg_too_long"}
        for block in message["blocks"]:
            assert block["type"] != "actions"
            Block.parse(block).validate_json()
        self.messages[message["ts"]] = message
        return {"channel": message["channel"], "ts": message["ts"], "message": [message] * 9}

    @property
    def texts(self):
        return [message["text"] for message in self.messages.values()]


class PagerDuty:
    def __init__(self, receiver):
        self.receiver, self.open, self.down = receiver, set(), False
        receiver.script += [self.answer] * 100

    def answer(self, handler):
        event = self.receiver.received[-1].json
        if self.down:
            return handler.answer(503)
        if event["routing_key"] != ROUTING_KEY:
            return handler.answer(400, "Invalid routing key")
        assert len(event["dedup_key"]) <= 255
        if event["event_action"] == "trigger":
            assert {"summary", "source", "severity"} <= set(event["payload"])
            self.open.add(event["dedup_key"])
        else:
            self.open.discard(event["dedup_key"])
        return handler.answer(202)
