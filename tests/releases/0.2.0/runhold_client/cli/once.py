"""A command as an effect that must not repeat."""

import shlex
from argparse import Namespace

from runhold_client import effects
from runhold_client.attempt import Attempt
from runhold_client.cli import child, server
from runhold_client.cli.lease import LeaseFile
from runhold_client.cli.output import Output
from runhold_client.errors import DidNotHappen, RunholdError

# No shell, sysexits.h, curl or ssh gives this code, so a program has to mean it.
DID_NOT_HAPPEN = 117


def once(options: Namespace, out: Output) -> None:
    attempt = server.own_attempt(LeaseFile.find())
    name = attempt.use("effect", options.name).name
    answer = _begin(attempt, name, options)
    if isinstance(answer, effects.Held):
        raise answer.stop.result()
    if isinstance(answer, effects.Done):
        ran, text = False, "was done before, so the command was not run"
    else:
        _perform(attempt, name, answer.idempotency_key, options, out)
        ran, text = True, "is done"
    data = {"name": name, "status": "done", "ran": ran}
    out.report(data, f"The effect {name!r} {text}.", aside=True)


def _begin(attempt: Attempt, name: str, options: Namespace) -> effects.Answer:
    # An approval covers the arguments, so by default it covers this very command line.
    args, summary = options.args, options.summary
    if args is None:
        args, summary = {"command": options.command}, summary or shlex.join(options.command)
    try:
        return effects.begin(attempt, effects.Request(name, args, summary, options.step))
    except RunholdError as error:
        if error.code != "effect_open":
            raise
    raise _unknown(attempt, f"The effect {name!r} began earlier, and never reported back.")


def _perform(attempt: Attempt, name: str, key: str, options: Namespace, out: Output) -> None:
    variables = {"RUNHOLD_IDEMPOTENCY_KEY": key}
    subject = f"The command of the effect {name!r}"
    try:
        ending = child.run(attempt, options.command, variables, keep_stdout=out.as_json)
    except child.NotStarted as error:
        raise _did_not_happen(attempt, name, f"{subject} {error}.") from None
    if ending.interrupted_by:
        raise _unknown(attempt, f"{subject} {ending}.", "shutdown")
    if ending.exit_code in (DID_NOT_HAPPEN, *options.did_not_happen):
        raise _did_not_happen(attempt, name, f"{subject} {ending}.")
    if not ending.succeeded:
        raise _unknown(attempt, f"{subject} {ending}.")
    try:
        effects.report_done(attempt, name, {"exit_code": 0})
    except RunholdError as error:
        message = f"{subject} succeeded, but that is not on record. Tell the approver. {error}"
        raise RunholdError(message, "outcome_unknown", error.problem) from None


def _did_not_happen(attempt: Attempt, name: str, what: str) -> RunholdError:
    effects.report_failed(attempt, name, DidNotHappen(what))
    return RunholdError(f"{what} It did not happen, and may be tried again.", "did_not_happen")


def _unknown(attempt: Attempt, what: str, reason: str = "error") -> RunholdError:
    """Stop the run now, so that a person hears of it without waiting for the timeout."""
    try:
        standing: RunholdError = attempt.stop(reason, what)
    except RunholdError as error:
        standing = error
    message = f"{what} A person must say whether it happened. {standing}"
    return RunholdError(message, "outcome_unknown", standing.problem)
