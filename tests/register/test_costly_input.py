"""Wrong input is refused for its first fault, and a strange header does no harm."""

import json

import pytest
from django.test import RequestFactory
from pydantic import ValidationError

from checkpoints import schemas
from runhold.handler import Handler

MANY = [7] * 50
NOTE_LISTS = [name for name, value in schemas.Note().model_dump().items() if value == []]


@pytest.mark.parametrize(
    ("model", "given"),
    [
        *[(schemas.Note, {name: MANY}) for name in NOTE_LISTS],
        (schemas.Note, {"other": {str(number): number for number in range(50)}}),
        (schemas.Start, {"goal": "g", "plan": MANY}),
        (schemas.Start, {"goal": "g", "plan": [{"id": "a", "effects": MANY}]}),
        (schemas.Start, {"goal": "g", "approvers": MANY}),
        (schemas.Stop, {"reason": "error", "proposed": MANY}),
    ],
)
def test_many_wrong_items_make_one_error(model, given):
    with pytest.raises(ValidationError) as caught:
        model.model_validate(given)
    assert caught.value.error_count() == 1


def parts_of(schema):
    if isinstance(schema, dict):
        yield schema
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from parts_of(part)


def descendants(model):
    for child in model.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_list_and_mapping_of_any_input_stops_at_its_first_fault():
    collections = [
        (model.__name__, part.get("fail_fast"))
        for model in descendants(schemas.Input)
        for part in parts_of(model.__pydantic_core_schema__)
        if part.get("type") in ("list", "dict", "set", "tuple")
    ]
    assert collections
    assert [name for name, fails_fast in collections if not fails_fast] == []


def served(worker, query, body, content_type):
    """Through the server's own handler, which Django's test client goes around."""
    headers = {"Authorization": f"Bearer {worker.api.token}", "Runhold-Lease": worker.lease}
    path = f"/api/v1/runs/{worker.id}/checkpoints{query}"
    environ = RequestFactory().generic("POST", path, body, headers=headers).environ
    handler = Handler()
    response = handler.get_response(handler.request_class(environ | {"CONTENT_TYPE": content_type}))
    return response.status_code, json.loads(response.content)


@pytest.mark.parametrize(
    "parameters", [";" * 2000, "; charset*=nonsense''%41", "; a*0=b; a*=c", "; charset=\0"]
)
def test_content_type_parameters_that_cannot_be_read_are_ignored(worker, parameters):
    status, saved = served(worker, "", b'{"step": "pay"}', "application/json" + parameters)
    assert (status, saved["step"]) == (201, "pay")


@pytest.mark.parametrize("charset", ["utf-16", "hex", "idna"])
def test_the_charset_of_a_body_does_not_apply_to_the_query(worker, charset):
    note = "## Done\n- paid".encode("utf-16")
    assert served(worker, "?step=pay", note, f"text/markdown; charset={charset}")[0] == 201
    assert worker.view()["done"] == ["pay"]
