"""What messages say, and what agent text cannot make them say."""

import re

import pytest
from slack_sdk.models.blocks import Block

from notifications.models import DeliveryAttempt
from notifications.rendering.masking import mask
from tests.support.alerts import add_channel, deliver
from tests.support.doors import ok
from tests.support.receivers import text_of

HOSTILE = "<!channel> @here <@U1> <https://evil.test|Review> [a](https://evil.test) <b>&\r\nBcc: x"
KINDS = ["slack", "teams", "discord", "webhook", "email"]


@pytest.fixture
def told(receiver, smtp):
    """Delivers to one channel, and gives all that its receiver got as text."""

    def tell(kind, **fields):
        add_channel(kind, "approvers" if kind == "email" else receiver.url, **fields)
        deliver()
        if kind == "email":
            [mail] = smtp.mail
            return mail["Subject"] + text_of(mail) + text_of(mail, "html")
        [document] = receiver.documents()
        return str(document)

    return tell


@pytest.mark.parametrize("kind", KINDS)
def test_a_message_says_all_that_an_approver_needs(worker, told, clock, kind):
    ok(worker.checkpoint("verify"))
    ok(worker.finish("credit"))
    ok(worker.begin("letter"))
    clock(600)
    ok(worker.stop("budget_cap", detail="Out of tokens"))
    text = told(kind)
    facts = ["dispute-4711", "reached its budget", "Out of tokens", "verify", "pay", "credit"]
    facts += ["letter", "Dana Example", "10 minutes old", "UTC", worker.view()["review_url"]]
    assert [fact for fact in facts if fact not in text] == []


def test_the_webhook_payload_is_flat_text(worker, told, receiver):
    ok(worker.finish("credit")), ok(worker.finish("letter")), ok(worker.stop())
    told("webhook")
    [document] = receiver.documents()
    assert list(document) == ["id", "type", "timestamp", "data"]
    assert {type(value) for value in document["data"].values()} == {str}
    assert document["data"]["must_not_repeat"] == "credit, letter"


def test_a_stop_before_any_checkpoint_says_so(worker, told):
    ok(worker.stop())
    assert "before its first checkpoint" in told("slack")


def test_without_steps_the_note_speaks(api, told):
    worker = api.start()
    ok(worker.checkpoint(note={"now": "Halfway through", "next": ["Ring the bank"]}))
    ok(worker.stop())
    assert re.search("Halfway through.*Ring the bank", told("slack"))


@pytest.mark.parametrize("filler", ["&", "_", "💶", "x"])
@pytest.mark.parametrize("kind", ["slack", "discord", "teams"])
def test_the_largest_run_fits_with_its_link(api, told, receiver, kind, filler):
    worker = api.start(key=filler * 200, goal=filler * 10_000, plan=[filler * 200, filler * 199])
    ok(worker.checkpoint(filler * 200))
    for n in range(80):
        ok((worker.begin if n % 2 else worker.finish)(f"{n}{filler * 190}"))
    ok(worker.stop(detail=filler * 10_000))
    link = worker.view()["review_url"]
    assert link in told(kind)
    [document] = receiver.documents()
    if kind == "slack":
        for block in Block.parse_all(document["blocks"]):
            block.validate_json()
        assert sum(len(block["text"]["text"]) for block in document["blocks"]) < 12_000
        assert len(document["text"]) <= 4000
        assert document["text"].endswith(f"<{link}|Review the run>")
        assert not re.search(r"&(?!amp;|lt;|gt;)", str(document))
    if kind == "discord":
        assert len(document["content"]) <= 2000
    assert len(receiver.received[0].body) < {"teams": 28_000}.get(kind, 10**6)


@pytest.mark.parametrize("wording", ["", "{{ title }} {{ goal }} {{ detail }}"])
@pytest.mark.parametrize("kind", ["slack", "teams", "discord", "email"])
def test_agent_text_stays_text(api, told, receiver, smtp, kind, wording):
    worker = api.start(key=HOSTILE, goal=HOSTILE)
    ok(worker.begin(HOSTILE))
    ok(worker.stop(detail=HOSTILE))
    text = told(kind, wording=wording)
    if kind == "email":
        assert smtp.mail[0]["Bcc"] is None
        text = text_of(smtp.mail[0], "html")
    assert "evil.test" in text
    assert not re.search(r"@here|https://evil|\]\(https", text)
    if kind in ("slack", "email"):
        assert not re.search("<!channel|<@|<b>", text)
    if kind == "slack":
        [document] = receiver.documents()
        assert (document["unfurl_links"], document["unfurl_media"]) == (False, False)
        assert all(block["text"]["verbatim"] for block in document["blocks"][1:])
    if kind == "discord":
        assert receiver.documents()[0]["allowed_mentions"] == {"parse": []}
        assert receiver.received[0].path.endswith("?wait=true")


# Put together here, so that secret scanners do not take these for real ones.
SECRETS = [
    ("Authorization: Bearer ", "abc123.def456-ghi"),
    ("", "xox" + "b-1234567890-abcdefghij"),
    ("https://hooks.slack.com/services/", "T000/B000/XXXXXXXX"),
    ("", "AKIA" + "ABCDEFGHIJKLMNOP"),
    ("aws_secret_access_key = ", "abcd/efgh1234ijkl"),
    ("", "ghp" + "_" + "a1" * 18),
    ("", "github" + "_pat_" + "a1" * 18),
    ("OPENAI_KEY=", "sk-" + "proj-" + "a1" * 12),
    ("", "rht_" + "a1" * 24),
    ('{"password": "', "hunter22"),
    ("card ", "4111 1111 1111 1111"),
    ("card-", "4111-1111-1111-1111"),
    ("pan=", "378282246310005"),
]


@pytest.mark.parametrize(("before", "secret"), SECRETS)
def test_credentials_are_masked(before, secret):
    masked = mask(f"failed with {before}{secret} at step 3")
    assert secret not in masked
    assert masked.startswith(f"failed with {before}")
    assert masked.endswith(" at step 3")


def test_a_password_in_a_url_is_masked():
    assert mask("postgres://app:p@ss@db/x") == "postgres://app:[masked]@db/x"


@pytest.mark.parametrize(
    "text",
    [
        "task-management-and-risk-assessment",
        "the bearer instrument",
        "order 4111111111111112 at 1767225600000",
        "01234567-4111-1111-1111-111111111111",
        "http://host:8000/a@b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_of_every_message_is_masked(api, told, kind):
    secret = "sk-" + "Zq9" * 12
    worker = api.start(key=secret, goal=f"{'x' * 285} {secret}", plan=[secret])
    ok(worker.checkpoint(note={"now": secret}))
    ok(worker.begin(secret))
    ok(worker.stop(detail=secret))
    assert "Zq9" not in told(kind)


def test_a_channel_can_have_its_own_wording(worker, told):
    ok(worker.stop())
    text = told("slack", wording="{{ agent|upper }} needs {{ who_may_resume }}")
    assert "DISPUTES needs Dana Example (dana)" in text
    assert worker.view()["review_url"] in text


@pytest.mark.parametrize(
    "wording",
    [
        "{% if %}",
        "{{ nothing }}",
        "{{ goal.__class__.__mro__ }}",
        "{% include 'slack.txt.j2' %}",
        "{{ 'x' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{# nothing at all #}",
    ],
)
def test_wording_that_fails_or_runs_away_falls_back_to_ours(worker, told, wording):
    ok(worker.stop())
    assert "*Who may resume:*" in told("slack", wording=wording)
    assert "own wording was used" in DeliveryAttempt.objects.get().reply
