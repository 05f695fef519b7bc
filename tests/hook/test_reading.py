"""A message as tools and people really send it reads like a clean one."""

import json
from urllib.parse import urlencode

import pytest
from django.test.client import encode_multipart
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from checkpoints.models import Checkpoint, Run

CLEAN = {"key": "1042", "step": "draft", "in_flight": "Call Zoë\nPay 5 €", "customer__name": "Zoë"}
TYPED = {" KEY ": " 1042 ", "Event": "Check Point", "Step": "draft", "goal": "", "attempt": "1"}
TYPED |= {"In-Flight": "- Call Zoë\r\n\r\n- Pay 5 €\r\n", "Customer__Name": "Zoë", "blank": " "}
NESTED = {"key": 1042.0, "step": ["draft"], "note": {"inFlight": ["Call Zoë", "Pay 5 €"]}}
NESTED |= {"customer": {"Name": "Zoë", "fax": None}}
TEXT = json.dumps(CLEAN, ensure_ascii=False)
FORM, JSON = "application/x-www-form-urlencoded", "application/json"
MULTIPART = encode_multipart("b0undary", CLEAN)

BODIES = {
    "json": (TEXT.encode(), JSON),
    "json called a form": (TEXT.encode(), FORM),
    "json called multipart": (TEXT.encode(), "multipart/form-data"),
    "json in an array": (f" [{TEXT}]\n".encode(), JSON),
    "json encoded twice": (json.dumps(TEXT).encode(), JSON),
    "json with a mark": (TEXT.encode("utf-8-sig"), JSON),
    "json in utf-16": (TEXT.encode("utf-16"), "text/plain"),
    "json in unmarked utf-16": (TEXT.encode("utf-16-le"), f"{JSON}; charset=utf-16"),
    "json in windows-1252": (TEXT.encode("cp1252"), JSON),
    "json in a declared charset": (TEXT.encode("iso8859-15"), f"{JSON}; charset=ISO-8859-15"),
    "json in an unknown charset": (TEXT.encode(), f"{JSON}; charset=nonsense"),
    "json as typed": (json.dumps(TYPED).encode(), JSON),
    "json nested": (json.dumps(NESTED).encode(), JSON),
    "form": (urlencode(CLEAN).encode() + b"\r\n", FORM),
    "form called json": (urlencode(CLEAN).encode(), JSON),
    "form in a declared charset": (
        urlencode(CLEAN, encoding="iso8859-15"),
        f"{FORM}; charset=latin9",
    ),
    "form as typed": (urlencode(TYPED), FORM),
    "form unescaped": (
        "key=1042&step=draft&in_flight[]=Call Zoë&in_flight[]=Pay 5 €&customer[name]=Zoë&".encode(),
        FORM,
    ),
    "multipart": (MULTIPART, "multipart/form-data; boundary=b0undary"),
    "multipart with a charset on each field": (
        MULTIPART.decode()
        .replace('"\r\n\r\n', '"\r\nContent-Type: text/plain; charset=latin9\r\n\r\n')
        .encode("iso8859-15"),
        "multipart/form-data",
    ),
    "multipart called json": (MULTIPART, JSON),
    "multipart with bare newlines": (MULTIPART.replace(b"\r\n", b"\n"), "multipart/form-data"),
}


@pytest.mark.parametrize("name", BODIES)
def test_every_spelling_reads_the_same(hook, name):
    assert hook.raw(*BODIES[name])["code"] == "ok"
    saved = Checkpoint.objects.get()
    assert (saved.run.key, saved.run.goal, saved.step) == ("1042", "1042", "draft")
    assert json.loads(saved.note) == {"in_flight": ["Call Zoë", "Pay 5 €"]}
    assert json.loads(saved.state) == {"customer": {"name": "Zoë"}}


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        ("", 422, "`key` is missing"),
        ("key=", 422, "`key` is missing"),
        ("key={{order_id}}", 422, "placeholder"),
        ("key=a\nevent=stop", 422, "more than one line"),
        ("key=a&Key=b", 422, "twice"),
        ("key=a&key=b", 422, "twice"),
        ("key=a&x=1&x__y=2", 422, "twice"),
        (f"key={'k' * 201}", 422, "`key`"),
        (f"key=a&goal={'g' * 10_001}", 422, "`goal`"),
        ("key=a&event=begin effect", 422, "Did you mean effect_begin?"),
        (f"key=a&event={'x' * 500}", 422, "claim, ask, take, finish."),
        ("key=a&event=approve", 422, "Use one of: checkpoint, start"),
        ("key=a&event=stop&reason=budget", 422, "Did you mean budget_cap?"),
        ("key=a&event=effect_done", 422, "needs `effect`"),
        ("key=a&effect=refund", 422, "Set `event`"),
        ("key=a&attempt=two", 422, "`attempt`"),
        ("key=a&goal=Smith & Sons", 400, "%26"),
        ('[{"key":"a"},{"key":"b"}]', 422, "one set of fields"),
        ('{"key":"a",}', 400, "line 1"),
        ("{\u201ckey\u201d: 1}", 400, "straight quotes"),
        ('```json\n{"key": "a"}\n```', 400, "must start with {"),
        ("--b\nContent-Disposition: form-data; name*0=a; name*=b\n\nx\n--b--", 400, "headers"),
        ("--b\nContent-Disposition: form-data; name*=idna''key\n\nx\n--b--", 400, "headers"),
        ("<key>a</key>", 400, "XML"),
        ("--b\r\nContent-Disposition: form-data; name=key\r\n\r\nab", 400, "broken off"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_named(hook, body, status, says):
    reply = hook.raw(body.encode(), FORM, "?soft=true")
    assert (reply["http"], reply["proceed"]) == (status, False)
    assert says in reply["message"]
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    "typed",
    [
        "2027-04-03T08:00:00Z",
        "2027-04-03 09:00:00+01:00",
        "2027-04-03 09:00 +0100",
        "2027-04-03T09:00:00 01:00",
        "2027-04-03t08:00:00.000z",
        "2027-04-03 08:00:00 UTC",
        "Sat, 03 Apr 2027 08:00:00 GMT",
        "3 Apr 2027 04:00 -0400",
        "Sat, 03 Apr 2027 08:00:00 -0000",
        "1806739200",
        1806739200,
    ],
)
def test_times(hook, typed):
    hook()
    hook(" STOP", reason="Budget Cap", **{"Not Before": typed})
    run = hook.run().view()
    assert (run["reason"], run["not_before"]) == ("budget_cap", "2027-04-03T08:00:00Z")


@pytest.mark.parametrize(
    "typed",
    [
        "03/04/2027",
        "2027-04-03",
        "2027-04-03 09:00",
        "3 Apr 2027 09:00 IST",
        "3 Apr 2027 09:00 PM",
        "20270403",
        "25/12 09:00 UTC",
    ],
)
def test_an_ambiguous_time_is_refused(hook, typed):
    hook()
    reply = hook("stop", not_before=typed)
    assert (reply["http"], hook.run().row.status) == (422, "running")
    assert "`not_before`" in reply["message"]


names = st.sampled_from(
    ["key", "event", "step", "effect", "next", "other", "note", "a__b", "a", "soft"]
)
values = st.recursive(
    st.sampled_from(["stop", "effect_begin", "effect_done", "\0", "\ud800", 0, True, None, 1.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=2),
    max_leaves=4,
)
bodies = st.dictionaries(names, values, max_size=4).map(
    lambda d: json.dumps({"key": "k", **d}).encode()
)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(bodies | st.binary(max_size=30) | st.binary(max_size=30).map(b"--b\n".__add__))
def test_no_body_is_a_500(hook, body):
    assert hook.raw(body)["http"] < 500


def test_accents_and_full_width_letters_name_the_same_run(hook):
    hook(key="Zo\u00eb")
    assert hook("\uff53\uff54\uff4f\uff50", key="Zoe\u0308")["status"] == "stopped"
