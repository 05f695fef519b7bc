"""Whatever arrives, the readers that Runhold wrote give a value or a refusal, and never crash."""

import json
from contextlib import suppress
from urllib.parse import urlencode

from hypothesis import given
from hypothesis import strategies as st

from checkpoints import schemas
from checkpoints.common import exact_json
from checkpoints.common.errors import Refusal
from checkpoints.common.text import decoded
from checkpoints.hook import body, fields, instructions
from checkpoints.notes.reader import read

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=30).map("".join)


JSON_LIKE = made_of(*'{}[],:"\\', "1e999", "-0.10", "null", "NaN", "\\ud800", '"a"')
HOOK_LIKE = made_of(
    *'=&%+[]{}":,;',
    *("key=k", "event", "stop", "effect", "a__b", "[]", "%FF", "not_before", "note", "attempt"),
    *("--b\r\n", "--b--", "\r\n", "Content-Disposition: form-data; name=", "filename=x", "*0"),
)
NOTE_LIKE = made_of(
    *("\n", "\n\n", "# ", "## ", "- ", "1. ", "  ", "> ", "|", "---", "```", "[x] ", "**", ": "),
    *("Next", "Done", "STATE", "Session 4", "2027-01-31", "<next>", "<!--", "None", "\r", "\0"),
)


@given(json_values)
def test_json_comes_back_as_it_was_sent(value):
    text = json.dumps(value, separators=(",", ":"))
    assert exact_json.dumps(exact_json.loads(text)) == text


@given(JSON_LIKE)
def test_what_is_taken_as_json_is_the_same_value_once_stored(text):
    with suppress(Refusal):
        assert exact_json.same(exact_json.dumps(exact_json.loads(text)), text)


@given(HOOK_LIKE.map(str.encode) | st.binary(), st.sampled_from([None, "utf-16", "koi8-r", "?"]))
def test_any_hook_body_is_read_or_refused(data, charset):
    with suppress(Refusal):
        rest = instructions.Rest(fields.tidy([("key", "k"), *body.pairs(data, charset)]))
        assert instructions.read(instructions.event_of(rest), rest).key


@given(st.dictionaries(st.from_regex("[a-z]{1,5}", fullmatch=True), st.text(), min_size=1))
def test_a_form_and_json_give_the_same_fields(given):
    as_form = fields.tidy(body.pairs(urlencode(given).encode(), None))
    assert as_form == fields.tidy(body.pairs(json.dumps(given).encode(), None))


@given(NOTE_LIKE.map(str.encode) | st.binary())
def test_any_note_is_read_into_valid_fields(data):
    note = read(decoded(data)).note
    assert schemas.Note.model_validate(note).model_dump(exclude_unset=True) == note
