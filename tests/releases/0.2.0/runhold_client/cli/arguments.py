"""The command line: each command, its arguments and its help."""

import json
import math
import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from runhold_client.cli import exits, once, pull, taking, watch, working
from runhold_client.cli.claude_code import entry, hooks, install
from runhold_client.cli.output import Output
from runhold_client.cli.server import seconds
from runhold_client.errors import RunholdError
from runhold_client.values import encode

REASONS = ("budget_cap", "context_limit", "needs_approval", "error", "shutdown", "other")
Act = Callable[[Namespace, Output], int | None]


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.add_argument("--json", action="store_true", help="print JSON, for errors too")

    def error(self, message: str) -> NoReturn:
        raise RunholdError(f"{message}. See `{self.prog} --help`.", "usage")


def parse(ours: list[str], command: list[str]) -> Namespace:
    """`command` is what followed the first --."""
    parser = _parser()
    runs_one = next((word for word in ours if word != "--json"), None) in ("once", "watch", "mcp")
    options = parser.parse_args(ours if runs_one or not command else [*ours, "--", *command])
    if runs_one and not command:
        parser.error("give the command to run after --")
    options.command = command
    return options


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="runhold-client",
        description="Work on a Runhold run. Needs RUNHOLD_URL and RUNHOLD_TOKEN.",
        epilog=exits.HELP,
        formatter_class=RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(act: Act, purpose: str, usage: str | None = None) -> ArgumentParser:
        command = commands.add_parser(act.__name__, help=purpose, description=purpose, usage=usage)
        command.set_defaults(act=act)
        return command

    _start(add(taking.start, "start a run, or claim the approved one with this key"))
    _save(add(working.save, "save a Markdown note as a checkpoint"))
    _choose(add(working.status, "say where the run stands"))
    _heartbeat(add(working.heartbeat, "say that the worker is alive"))
    _stop(add(working.stop, "hold the run for a person"))
    _wait(_choose(add(taking.claim, "resume the run once it is approved")))
    _complete(add(working.complete, "finish the run"))
    _handoff(add(working.handoff, "print what the next worker needs to know"))
    usage = "%(prog)s [options] NAME -- COMMAND"
    _once(add(once.once, "run a command as an effect that must not repeat", usage))
    usage = "%(prog)s [options] -- COMMAND"
    _watch(add(watch.watch, "claim each approved run, and run a command for it", usage))
    _mcp(add(mcp, "stand in front of a stdio MCP server, and record its tools' calls", usage))
    _pull(add(pull.pull, "write the checkpoints as Markdown files, with an index"))
    add(taking.forget, "give up this folder's lease, leaving the run as it is")
    _init(add(install.init, "add the /checkpoint skill and the hooks for Claude Code"))
    add(hook, "answer a Claude Code hook").add_argument("event", choices=hooks.EVENTS)
    return parser


def _start(command: ArgumentParser) -> None:
    add = _wait(command).add_argument
    add("goal", help="what the run is for")
    add("--key", help="your own name for the run, usable once")
    add("--step", dest="plan", action="append", metavar="ID", help="a planned step; repeatable")
    add("--state", type=json_value, metavar="JSON", help="the run's input")
    add("--idle-timeout", type=int, metavar="SECONDS", help="the silence that stops the run")
    add("--label", type=label, action="append", default=[], metavar="NAME:VALUE", help="repeatable")
    add("--approver", dest="approvers", action="append", metavar="USER", help="narrows the policy")


def _save(command: ArgumentParser) -> None:
    command.add_argument("file", nargs="?", help="default STATE.md; - reads standard input")
    command.add_argument("--step", metavar="ID", help="the step, which a milestone finishes")
    command.add_argument("--kind", choices=("milestone", "periodic", "pre_risk", "quick"))


def _heartbeat(command: ArgumentParser) -> None:
    purpose = "do not expect the next word for this long"
    command.add_argument("--next-within", type=int, metavar="SECONDS", help=purpose)


def _stop(command: ArgumentParser) -> None:
    command.add_argument("reason", nargs="?", default="other", choices=REASONS)
    command.add_argument("--detail", metavar="TEXT", help="what the approver should know")
    command.add_argument("--not-before", metavar="TIME", help="such as 2027-01-31T09:00:00Z")


def _complete(command: ArgumentParser) -> None:
    command.add_argument("--result", type=json_value, metavar="JSON")


def _handoff(command: ArgumentParser) -> None:
    add = _choose(command).add_argument
    add("--format", default="state", choices=("state", "checkpoint", "message"))
    add("--seq", type=int, metavar="N", help="an earlier checkpoint")


def _once(command: ArgumentParser) -> None:
    add = command.add_argument
    add("name", help="the effect's name, unique within the run")
    add("--step", metavar="ID")
    add("--summary", metavar="TEXT", help="what the approver reads")
    add("--args", type=json_value, metavar="JSON", help="recorded in place of the command line")
    purpose = f"an exit code that means so, besides {once.DID_NOT_HAPPEN}; repeatable"
    add("--did-not-happen", type=failure, action="append", default=[], metavar="CODE", help=purpose)


def _watch(command: ArgumentParser) -> None:
    purpose = "end after this long with nothing to claim; default never"
    command.add_argument("--wait", type=seconds, default=math.inf, metavar="SECONDS", help=purpose)
    purpose = "claim only runs with this label; repeatable"
    command.add_argument(
        "--label", type=label, action="append", default=[], metavar="NAME:VALUE", help=purpose
    )


def hook(options: Namespace, out: Output) -> int:
    return entry.hook(options.event)


def mcp(options: Namespace, out: Output) -> int:
    try:
        from runhold_client.cli.gateway.proxy import serve
    except ModuleNotFoundError:
        raise RunholdError("This needs the `mcp` extra of runhold-client installed.") from None
    return int(serve(options))


def _mcp(command: ArgumentParser) -> None:
    def repeatable(flag: str, metavar: str, purpose: str, **settings: Any) -> None:
        command.add_argument(
            flag, action="append", default=[], metavar=metavar, help=purpose, **settings
        )

    add = _wait(command).add_argument
    add("--goal", help="what approvers read; default: the server's command")
    add("--name", default="", help="keeps this host's unfinished run apart from another's")
    add("--idle-timeout", type=int, metavar="SECONDS")
    repeatable("--label", "NAME:VALUE", "a label for the run", type=label)
    repeatable("--read-only", "TOOL", "a tool that changes nothing; * is any text")
    repeatable("--approve", "TOOL", "a tool that needs approval, beside the agent's gates")
    repeatable(
        "--identity", "TOOL=ARG,ARG", "the arguments that say which action it is", type=tool_args
    )
    repeatable(
        "--editable", "TOOL=ARG,ARG", "arguments that an approver may change", type=tool_args
    )
    repeatable("--errors-did-not-happen", "TOOL", "a tool whose error results mean no effect")


def _pull(command: ArgumentParser) -> None:
    _choose(command).add_argument("--into", type=Path, help="default .context/checkpoints")


def _init(command: ArgumentParser) -> None:
    command.add_argument("folder", nargs="?", type=Path, default=Path(), help="the project")
    command.add_argument("--force", action="store_true", help="replace another /checkpoint skill")


def _choose(command: ArgumentParser) -> ArgumentParser:
    either = command.add_mutually_exclusive_group()
    either.add_argument("--key", help="the run with this key, in place of this folder's")
    either.add_argument("--run", metavar="ID", help="the run with this id")
    return command


def _wait(command: ArgumentParser) -> ArgumentParser:
    purpose = "wait for an approval, for ever or for this long"
    command.add_argument(
        "--wait",
        nargs="?",
        type=seconds,
        const=math.inf,
        default=0,
        metavar="SECONDS",
        help=purpose,
    )
    return command


def json_value(text: str) -> Any:
    value = json.loads(text)
    # Python reads NaN, which is not JSON.
    encode(value)
    return value


def label(text: str) -> tuple[str, str]:
    name, value = re.split("[:=]", text, maxsplit=1)
    return name, value


def tool_args(text: str) -> tuple[str, list[str]]:
    tool, names = label(text)
    return tool.strip(), names.replace(",", " ").split()


def failure(text: str) -> int:
    if not 0 < int(text) < 256:
        raise ValueError(text)
    return int(text)
