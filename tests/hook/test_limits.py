"""A message that would cost far more than its size is refused, and an ordinary one is taken."""

import json
import tracemalloc
import unicodedata

import pytest

from checkpoints.hook import body, fields
from checkpoints.models import Run


def numbered(count):
    return {f"f{number}": number for number in range(count)}


def multipart(*heads):
    parts = [f"--b\r\nContent-Disposition: form-data; {head}\r\n\r\nx\r\n" for head in heads]
    return "".join([*parts, "--b--"])


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"n" * 2001: 1}, "2,000 characters"),
        (numbered(10_000), "10,000 fields"),
        ({"group": numbered(10_000)}, "10,000 fields"),
        ({f"g{number}": {} for number in range(10_000)}, "10,000 fields"),
        ({"n" * 1900: numbered(600)}, "in all"),
        ({"\ufdfa" * 100: numbered(600)}, "in all"),
        ({"__".join(["n" * 20] * 90): numbered(600)}, "in all"),
    ],
    ids=["long", "many", "nested", "groups", "copied", "grown by tidying", "deep"],
)
def test_too_many_fields_or_too_long_names_are_refused(hook, given, says):
    reply = hook(**given)
    assert (reply["http"], reply["code"]) == (422, "invalid")
    assert says in reply["message"]
    assert not Run.objects.exists()


def test_a_large_ordinary_message_comes_back_whole(hook, approver):
    question = "do_you_agree" * 150
    rows = [{"sku": number} for number in range(11_000)]
    assert hook(order={"line_items": numbered(9000)}, rows=rows, **{question: "yes"})["proceed"]
    hook("stop")
    approver.approve(hook.run())
    reply = hook("claim")
    assert (reply["state_order__line_items__f8999"], reply[f"state_{question}"]) == (8999, "yes")
    assert len(reply["state_rows"].splitlines()) == 11_000


def test_a_flat_reply_does_not_copy_a_long_name_for_each_field():
    name, group = "n" * 20_000, numbered(600)
    flat = fields.flattened("state", {name: group, "amount": 59})
    assert len(flat) == 2
    assert (json.loads(flat[f"state_{name}"]), flat["state_amount"]) == (group, 59)


@pytest.mark.parametrize("name", ["key", "step", "event", "reason"])
def test_an_overlong_value_is_refused_before_its_accents_are_sorted(hook, monkeypatch, name):
    lengths, normalize = [], unicodedata.normalize

    def measured(form, text):
        lengths.append(len(text))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", measured)
    reply = hook(**{"event": "stop", name: "a" + "\u0301" * 1000 + "\u0316" * 1000})
    assert (reply["http"], f"`{name}`" in reply["message"]) == (422, True)
    assert max(lengths) < 1000


@pytest.mark.parametrize(
    "heads",
    [['name="' + ";" * 5000], ["name=a" + ";" * 900] * 300, ["name=a" + "\r\nb: c" * 150] * 300],
    ids=["long", "parameters", "lines"],
)
def test_outsize_multipart_headers_are_refused(hook, heads):
    reply = hook.raw(multipart("name=key", *heads))
    assert (reply["http"], "headers" in reply["message"]) == (400, True)


def test_a_multipart_body_of_many_like_fields_is_taken(hook):
    heads = [f"name=f{number:03}" for number in range(900)]
    assert hook.raw(multipart("name=key", *heads))["code"] == "ok"


@pytest.mark.parametrize(("escape", "meant"), [("%D0%AF", "Я"), ("%", "%")])
def test_a_form_of_escapes_takes_memory_in_proportion(escape, meant):
    text, read = "a=" + escape * (150_000 // len(escape)), []
    assert peak_bytes(lambda: read.extend(body.form(text))) < 20 * len(text)
    assert read == [("a", meant * (150_000 // len(escape)))]
