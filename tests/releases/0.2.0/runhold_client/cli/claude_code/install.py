"""init: adds the /checkpoint skill and the hooks to a project."""

import json
import shutil
from argparse import Namespace
from importlib import resources
from pathlib import Path
from typing import Any

from runhold_client.cli import files
from runhold_client.cli.claude_code import hooks
from runhold_client.cli.claude_code.entry import TIMEOUT
from runhold_client.cli.claude_code.sessions import PID
from runhold_client.cli.lease import FOLDER, NAME, VARIABLE, make_folder
from runhold_client.cli.output import Output
from runhold_client.errors import RunholdError

CALL = "runhold-client hook"
IF_INSTALLED = "command -v runhold-client >/dev/null"

# Claude Code lets a tool run after any exit code but 2, such as that of a missing program. So after
# any other failure the shell looks for the lease itself, in a worktree's main checkout too.
GATE = (
    f"{PID}=$PPID {CALL} PreToolUse; s=$?; [ $s = 0 ] || [ $s = 2 ] && exit $s; "
    'for d in "$PWD" "$CLAUDE_PROJECT_DIR" "$(git rev-parse --git-common-dir 2>/dev/null)/.."; do '
    f'until [ -d "$d/{FOLDER}" ] || [ -e "$d/.git" ] || [ "$d" = "${{d%/*}}" ]; '
    'do d="${d%/*}"; done; '
    f'[ -e "${{{VARIABLE}:-$d/{FOLDER}/{NAME}}}" ] && '
    "echo 'A Runhold run is open, and runhold-client is broken or not on the PATH.' >&2 && exit 2; "
    "done; exit 0"
)
# Under -p this hook is killed at once. So the program is left to run on its own, and `cat` waits.
DETACHED = (
    f"{IF_INSTALLED} || exit 0; p=$(cat); "
    f"""(trap '' HUP INT TERM; printf %s "$p" | {PID}=$PPID {CALL} StopFailure &) | cat"""
)


def init(options: Namespace, out: Output) -> None:
    project: Path = options.folder.absolute()
    if not project.is_dir():
        raise RunholdError(f"There is no folder {project}.", "file")
    skill_file = project / ".claude" / "skills" / "checkpoint" / "SKILL.md"
    # The shared file reaches worktrees, and only the local one is read from a subfolder.
    paths = [project / ".claude" / name for name in ("settings.json", "settings.local.json")]
    both = {path: _read_settings(path) for path in paths}
    written, warnings = [], []

    for path, settings in both.items():
        if _add_hooks(settings):
            # Resolved, so that a link to shared settings stays a link.
            files.write(path.resolve(), json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
            written.append(str(path))
    skill = (
        resources.files("runhold_client.cli.claude_code").joinpath("SKILL.md").read_text("utf-8")
    )
    if (present := files.read(skill_file)) not in ("", skill) and not options.force:
        warnings.append(f"{skill_file} differs from ours, and was kept. --force replaces it.")
    elif present != skill:
        files.write(skill_file, skill)
        written.append(str(skill_file))
    make_folder(project)

    if not shutil.which("runhold-client"):
        warnings.append("runhold-client is not on the PATH. The hooks need it there.")
    if any(settings.get("disableAllHooks") for settings in both.values()):
        warnings.append("The settings have disableAllHooks, so no hook will run.")
    lines = [f"Wrote {path}" for path in written] or ["Nothing needed changing."]
    out.report({"written": written, "warnings": warnings}, "\n".join(lines + warnings))


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads((path.read_bytes().strip() if path.exists() else b"") or b"{}")
        if not (isinstance(settings, dict) and isinstance(settings.get("hooks", {}), dict)):
            raise ValueError("it must be an object, and so must its `hooks`")
        for event in hooks.EVENTS:
            groups = settings.get("hooks", {}).get(event, [])
            if not (isinstance(groups, list) and all(map(_is_group, groups))):
                raise ValueError(f"`hooks.{event}` must list objects that each list `hooks`")
    except ValueError as error:
        message = f"{path} cannot be read: {error}. Nothing was changed. Mend it, and try again."
        raise RunholdError(message, "bad_settings") from None
    return settings


def _is_group(group: object) -> bool:
    entries = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)


def _add_hooks(settings: dict[str, Any]) -> bool:
    """Add each hook, or bring it up to date where it stands. True if that changed anything."""
    before = json.dumps(settings)
    for event in hooks.EVENTS:
        # From the other hooks a 2 would do harm: it cancels a compaction or a turn's end.
        usual = f"{IF_INSTALLED} || exit 0; {PID}=$PPID {CALL} {event} || exit 1"
        command = {"PreToolUse": GATE, "StopFailure": DETACHED}.get(event, usual)
        hook = {"type": "command", "command": command, "timeout": TIMEOUT}
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        entries = (entry for group in groups for entry in group["hooks"])
        if ours := next((e for e in entries if f"{CALL} {event}" in str(e.get("command"))), None):
            ours.update(hook)
        else:
            groups.append({"matcher": "", "hooks": [hook]})
    return json.dumps(settings) != before
