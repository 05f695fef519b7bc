import sys

from notifications import transports
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok

AS_FOR_RELEASE_0_1_0 = """
from checkpoints.text import cut
from notifications import outbound
from notifications.messages import Message
from notifications.transports.base import Transport
from notifications.wording import Worded

class Pager(Transport):
    name, label = "pager", "Pager"

    def send(self, parcel, worded):
        return self.post(parcel.channel.target, {"said": cut(worded.text, 100)})

TRANSPORT = Pager()
"""


def test_a_transport_written_for_the_first_release_still_sends(
    worker, receiver, tmp_path, monkeypatch, request
):
    (tmp_path / "pager.py").write_text(AS_FOR_RELEASE_0_1_0)
    monkeypatch.setattr(transports, "__path__", [*transports.__path__, str(tmp_path)])
    transports._all.cache_clear()
    request.addfinalizer(transports._all.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("notifications.transports.pager", None))
    add_channel("pager", receiver.url, wording="{{ key }} waits")
    ok(worker.stop()), deliver()
    assert receiver.documents() == [{"said": "dispute-4711 waits"}]
