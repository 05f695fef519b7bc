from tests.support.services import eventually


def test_a_hung_endpoint_and_a_killed_sender_lose_nothing(site, receivers):
    hung, healthy = receivers(), receivers()
    hung.script = [hung.hang]
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.add_channel("webhook", hung.url)
    site.add_channel("webhook", healthy.url)
    site.serve()

    site.stopped_run(key="first")
    eventually(lambda: hung.received, what="the call that hangs")
    site.api("POST", "/runs", {"goal": "Pay", "key": "silent", "idle_timeout": 1})
    # The sweep and the other channel go on while that one call is still open.
    eventually(lambda: len(healthy.received) == 2, what="the other channel")
    assert len(hung.received) == 1

    [worker] = site.parts("worker")
    worker.kill()
    eventually(lambda: len(hung.received) == 3, seconds=120, what="the dead sender's lease to end")
    ids = {document["data"]["key"]: document["id"] for document in hung.documents()}
    assert sorted(ids) == ["first", "silent"]
    assert ids["first"] == hung.documents()[0]["id"]
    assert {document["data"]["key"] for document in healthy.documents()} == {"first", "silent"}
