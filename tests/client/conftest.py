import uuid

import pytest

from runhold_client import Runhold
from tests.support.quick_site import QuickSite
from tests.support.site import Approver


class Served(QuickSite):
    def approve(self, key, verdict=None, decision="approve", **fields):
        page = self.approver.decide(self.find(key)["review_url"], decision, verdict, **fields)
        assert page.ok, page.text


@pytest.fixture(scope="session")
def served(sites, tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("served"), sites)
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana", "--gate", "refund-*", "--gate", "Write")
    site.serve()
    site.approver = Approver(site.url, "dana")
    yield site
    site.discard()


@pytest.fixture
def key():
    return uuid.uuid4().hex


@pytest.fixture
def client(served):
    return Runhold(served.url, served.token)


@pytest.fixture
def take(client, key):
    return lambda **fields: client.run(key=key, goal="Settle the dispute", **fields)
