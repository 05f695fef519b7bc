"""The ledger's rules on arguments and names hold at the hook too."""

import pytest


@pytest.mark.parametrize("always", [{}, {"request_id": "zap-run-1"}])
def test_a_done_effect_with_other_arguments_stops_the_run(hook, always):
    hook("start")
    hook("effect_begin", effect="pay", payee="Ann", amount=40, **always)
    hook("effect_done", effect="pay", **always)
    same = hook("effect_begin", effect="pay", payee="Ann", amount="40", **always)
    assert (same["code"], same["proceed"]) == ("already_done", False)
    other = hook("effect_begin", effect="pay", payee="Bob", amount=40, **always)
    assert (other["http"], other["code"], other["proceed"]) == (409, "run_stopped", False)
    assert hook.run().view()["reason"] == "effect_conflict"


def test_invisible_characters_make_no_second_run_or_payment(hook):
    hook("start")
    hook("effect_begin", effect="pay", amount=40)
    hook("effect_done", key="\u200b1042", effect="pay\u200b")
    again = hook("effect_begin", key="1042\u200e", effect="\u2060pay")
    assert (again["code"], again["proceed"]) == ("already_done", False)
