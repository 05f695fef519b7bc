"""init: adds the /checkpoint skill and the hooks to a project."""

import json
import shutil
from argparse import Namespace
from importlib import resources
from pathlib import Path
from typing import Any

from runhold_client.cli import files
from runhold_client.cli.claude_code import hooks
from runhold_client.cli.lease import FOLDER, NAME, VARIABLE, make_folder
from runhold_client.cli.output import Output
from runhold_client.errors import RunholdError

CALL = "runhold-client hook"

# Claude Code lets a tool run after any exit code but 2, such as that of a missing program. So the
# shell looks for the lease itself, as `LeaseFile.find` does, and turns every failure into 2.
GATE = (
    'd="${CLAUDE_PROJECT_DIR:-$PWD}"; '
    f'until [ -d "$d/{FOLDER}" ] || [ -e "$d/.git" ] || [ "$d" = "${{d%/*}}" ]; '
    'do d="${d%/*}"; done; '
    f'[ -e "${{{VARIABLE}:-$d/{FOLDER}/{NAME}}}" ] || exit 0; '
    f"command -v runhold-client >/dev/null || echo 'A Runhold run is open. Put runhold-client on "
    f"the PATH, or delete {FOLDER}/{NAME} to work without the run.' >&2; "
    f"{CALL} PreToolUse || exit 2"
)


def init(options: Namespace, out: Output) -> None:
    project: Path = options.folder.absolute()
    if not project.is_dir():
        raise RunholdError(f"There is no folder {project}.", "file")
    settings_file = project / ".claude" / "settings.json"
    skill_file = project / ".claude" / "skills" / "checkpoint" / "SKILL.md"
    settings, written, warnings = _read_settings(settings_file), [], []

    if _add_hooks(settings):
        # Resolved, so that a link to shared settings stays a link.
        text = json.dumps(settings, indent=2, ensure_ascii=False)
        files.write(settings_file.resolve(), f"{text}\n")
        written.append(str(settings_file))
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
    if settings.get("disableAllHooks"):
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
        # From the other hooks a 2 would do harm: it cancels a compaction.
        command = GATE if event == "PreToolUse" else f"{CALL} {event} || exit 1"
        hook = {"type": "command", "command": command, "timeout": hooks.TIMEOUT}
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        entries = (entry for group in groups for entry in group["hooks"])
        if ours := next((e for e in entries if f"{CALL} {event}" in str(e.get("command"))), None):
            ours.update(hook)
        else:
            groups.append({"matcher": "", "hooks": [hook]})
    return json.dumps(settings) != before
