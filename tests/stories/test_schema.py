"""Requests generated from the OpenAPI spec, valid and not, against a real server."""

from collections import defaultdict

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.site import Approver

# A subscription would make the server call a generated address.
LEFT_OUT = "POST /api/v1/subscriptions"
EXAMPLES = 12


def test_no_generated_request_causes_a_server_error(site, tmp_path, monkeypatch):
    # Schemathesis and Hypothesis keep caches in the working directory.
    monkeypatch.chdir(tmp_path)
    site.add_user("dana")
    site.add_agent("disputes", "--owner", "dana")
    site.serve()
    schema = schemathesis.openapi.from_url(f"{site.url}/api/v1/openapi.json")
    operations = {found.ok().label: found.ok() for found in schema.get_all_operations()}
    del operations[LEFT_OUT]

    statuses, dana = defaultdict(set), Approver(site.url, "dana")
    for label, operation in operations.items():
        for mode in GenerationMode:
            statuses[label] |= fuzz(site, dana, operation, mode)

    on_a_run = {label: seen for label, seen in statuses.items() if "{run_id}" in label}
    assert on_a_run
    assert [label for label, seen in on_a_run.items() if not seen & {200, 201}] == []
    assert {404, 409, 422} <= set().union(*on_a_run.values())
    site.run("verify_audit")


def fuzz(site, approver, operation, mode):
    """Gives the statuses that the operation answered with."""
    statuses, run = set(), None
    if mode == GenerationMode.NEGATIVE and not takes_input(operation):
        return statuses

    @seed(1)
    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(generation_mode=mode), st.sampled_from([True] * 3 + [False]))
    def send(case, is_real):
        nonlocal run
        headers = {"Authorization": f"Bearer {site.token}"}
        if is_real and "{run_id}" in operation.path:
            run = run or run_for(site, approver, operation)
            case.path_parameters["run_id"], headers["Runhold-Lease"] = run["id"], run["lease"]
        response = case.call(headers=headers, allow_redirects=False)
        assert response.status_code < 500, f"{case.as_curl_command(headers)}\n{response.text}"
        statuses.add(response.status_code)
        if response.status_code == 200 and operation.path.endswith(("/stop", "/complete")):
            run = None

    send()
    return statuses


def takes_input(operation):
    return bool(operation.body or list(operation.iter_parameters()))


def run_for(site, approver, operation):
    """A run in the state that the operation needs."""
    run = site.api("POST", "/runs", {"goal": "Settle the dispute"}).json()
    path, lease = f"/runs/{run['id']}", run["lease"]
    site.api("POST", f"{path}/checkpoints", {"step": "fetch", "note": {"now": "Reading"}}, lease)
    if operation.path.endswith("/claim"):
        site.api("POST", f"{path}/stop", {"reason": "error"}, lease)
        approver.decide(run["review_url"])
    return run
