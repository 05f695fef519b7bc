import pytest

from tests.support.quick_site import QuickSite
from tests.support.site import Approver


class Served(QuickSite):
    def approve(self, key, verdict=None, decision="approve", **fields):
        page = self.approver.decide(self.find(key)["review_url"], decision, verdict, **fields)
        assert page.ok, page.text


@pytest.fixture(scope="module")
def served(sites, tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("served"), sites)
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana", "--gate", "refund-*")
    site.serve()
    site.approver = Approver(site.url, "dana")
    yield site
    site.discard()
