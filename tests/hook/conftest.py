import json

import pytest
from django.test import Client

from checkpoints.credentials import tokens
from checkpoints.models import Run, Token
from tests.support.doors import Worker


class Hook:
    def __init__(self, api):
        self.api, self.url = api, f"/hooks/{tokens.issue(api.agent, Token.Kind.HOOK)}"

    def raw(self, body, kind="application/json", query=""):
        response = Client().generic("POST", self.url + query, body, kind)
        reply = response.json()
        assert len(reply["message"]) <= 250
        assert not any(isinstance(value, dict | list) for value in reply.values())
        return {**reply, "http": response.status_code}

    def __call__(self, event=None, key="1042", query="", **fields):
        return self.raw(json.dumps({"key": key, "event": event, **fields}), query=query)

    def run(self, key="1042"):
        return Worker(self.api, {"id": str(Run.objects.get(key=key).id), "lease": None})


@pytest.fixture
def hook(api):
    return Hook(api)
