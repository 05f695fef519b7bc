"""A run's events as sentences, with names and values."""

from datetime import datetime
from typing import Any

from checkpoints.admin import sentences
from checkpoints.admin.sentences import brief, named, with_args
from checkpoints.common import exact_json
from checkpoints.common.text import cut, listed, local_time
from checkpoints.models import Event, EventType, Reason

Data = dict[str, Any]


def sentence(event: Event) -> str:
    data: Data = exact_json.loads(event.data)
    subject, _, verb = event.type.partition(".")
    if subject == "effect" and event.type != EventType.CONFLICT:
        return _about_effects(verb, data)
    match event.type:
        case "run.started":
            return "The agent started the run."
        case "checkpoint.saved":
            step = f", for the step {named(data['step'])}" if data["step"] else ""
            return f"The agent saved checkpoint {data['seq']}{step}."
        case "question.asked":
            return f"The agent asked {listed([named(each['text']) for each in data['questions']])}."
        case "question.answered":
            return f"The agent was given the answers: {brief(data['answers'])}."
        case "run.widened":
            return "An administrator gave the run to its agent's whole policy."
        case "decision.made":
            comment = f", saying {named(data['comment'])}" if data["comment"] else ""
            return f"{data['name']} {sentences.DID[data['decision']]}{comment}."
        case "run.rescheduled":
            return f"The not-before time went from {_time(data['was'])} to {_time(data['to'])}."
        case "run.snoozed":
            return f"{data['name']} snoozed the reminders until {_time(data['until'])}."
        case "policy.changed":
            return "The agent's policy changed, so any count of approvals started again."
        case "approval.withdrawn":
            return f"The count of approvals started again. {data['why']}"
        case EventType.STOPPED if not data.get("why"):
            facts = data["facts"]
            detail = f" {named(facts['detail'])}" if facts["detail"] else ""
            return f"The run stopped. {Reason(facts['reason']).label}.{detail}"
        case EventType.RESUMED:
            names = listed([given["name"] for given in data["approved_by"]])
            return f"The agent resumed as attempt {data['attempt']}, approved by {names}."
    return f"{EventType(event.type).label}. {cut(data.get('why') or '', 500)}".strip()


def _about_effects(verb: str, data: Data) -> str:
    name = named(data.get("name"))
    match verb:
        case "proposed":
            proposals = [
                with_args(each, data.get("args", {}).get(each)) for each in data["effects"]
            ]
            return f"The agent proposed {listed(proposals)}."
        case "decided":
            allowed, denied = (listed([*map(named, data[key])]) for key in ("allowed", "denied"))
            outcome = f"Allowed: {allowed or 'none'}. Denied: {denied or 'none'}."
            return f"The approval took effect. {outcome}"
        case "begun":
            return f"The agent began {with_args(data['name'], data.get('args'))}."
        case "asked_again":
            return f"The agent asked for {name} again, with {brief(data['args'])}."
        case "done":
            return f"Attempt {data['reported_by']} reported that {name} is done."
        case "confirmed":
            return f"Attempt {data['reported_by']} confirmed that {name} is done."
        case "failed":
            why = f": {brief(data['result'])}" if data.get("result") else ""
            return f"Attempt {data['reported_by']} reported that {name} did not happen{why}."
        case "settled":
            references = data.get("references", {})
            return " ".join(
                f"{named(each)} was settled. {sentences.verdict(verdict, references.get(each))}."
                for each, verdict in data["verdicts"].items()
            )
    return f"A restore put in doubt: {listed([*map(named, data['effects'])])}."


def _time(stored: str | None) -> str:
    return local_time(datetime.fromisoformat(stored)) if stored else "none"
