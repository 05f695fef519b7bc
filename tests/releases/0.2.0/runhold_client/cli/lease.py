"""The lease file, which carries a run from one command to the next.

It exists only while its run is open: the gate that `init` writes goes by that.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runhold_client.cli import files
from runhold_client.errors import RunholdError

FOLDER, NAME, VARIABLE = ".runhold", "lease.json", "RUNHOLD_LEASE_FILE"
_REQUIRED = {"id": str, "lease": str, "attempt": int, "idle_timeout": int}


def project_root(start: Path) -> Path:
    """The nearest folder with a .runhold. The search ends at the top of a git repository."""
    for folder in (start, *start.parents):
        if (folder / FOLDER).is_dir():
            return folder
        if (folder / ".git").exists():
            return _in_main_checkout(folder, start) or folder
    return start


def _in_main_checkout(worktree: Path, start: Path) -> Path | None:
    """A git worktree lacks ignored files, so it shares the run of its main checkout."""
    link = worktree / ".git"
    if not link.is_file():
        return None
    own = worktree / files.read(link).removeprefix("gitdir:").strip()
    if not (own / "commondir").exists():
        return None
    main = (own / files.read(own / "commondir").strip()).resolve().parent
    inside = start.relative_to(worktree)
    places = (main / folder for folder in (inside, *inside.parents))
    return next((place for place in places if (place / FOLDER).is_dir()), None)


def make_folder(root: Path) -> None:
    (root / FOLDER).mkdir(mode=0o700, exist_ok=True)
    if files.read(root / FOLDER / ".gitignore") != "*\n":
        files.write(root / FOLDER / ".gitignore", "*\n")


class LeaseFile:
    def __init__(self, root: Path, path: Path) -> None:
        self.root, self.path = root, path
        # Which Claude Code session works on the run, and what it has been told.
        self.session_path = path.with_name(f"{path.name}.session")
        self._closed = path.with_name(f"{path.name}.closed")

    @classmethod
    def find(cls, start: Path | None = None) -> "LeaseFile":
        root = project_root((start or Path.cwd()).absolute())
        return cls(root, Path(os.environ.get(VARIABLE) or root / FOLDER / NAME).absolute())

    def read(self) -> dict[str, Any] | None:
        try:
            held = json.loads(self.path.read_bytes())
            is_whole = all(isinstance(held[name], kind) for name, kind in _REQUIRED.items())
            # Requests would quote a value that cannot be a header in its complaint.
            if is_whole and re.fullmatch("[0-9a-f-]{36} [!-~]+", f"{held['id']} {held['lease']}"):
                return dict(held)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            pass
        cure = "Run `runhold-client forget`, and `runhold-client claim --key KEY` once approved."
        raise RunholdError(f"The lease file {self.path} is damaged. {cure}", "bad_lease")

    def require(self) -> dict[str, Any]:
        if held := self.read():
            return held
        cure = "Use `start` for new work, or `claim --key KEY` for an earlier run."
        raise RunholdError(f"No run is open in {self.root}. {cure}", "no_run")

    def latest_run_id(self) -> str:
        """The open run or, so that it can still be read, the one that closed last."""
        if not self.path.exists() and (run_id := files.read(self._closed).strip()):
            return run_id
        return str(self.require()["id"])

    def prepare(self) -> None:
        """Fail before a run is started or an approval is spent, if its lease could not be kept."""
        if self.path.is_relative_to(self.root / FOLDER):
            make_folder(self.root)
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(self.path.parent, os.W_OK):
            raise RunholdError(f"The lease cannot be written in {self.path.parent}.", "file")

    def write(self, run: Mapping[str, Any], *, watched: bool = False) -> None:
        held = {name: run[name] for name in _REQUIRED}
        held |= {"approved_by": run.get("approved_by", []), "watched": watched}
        files.write(self.path, json.dumps(held), private=True)

    def retire(self, run_id: str) -> None:
        files.write(self._closed, run_id, private=True)
        self.path.unlink(missing_ok=True)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self._closed.unlink(missing_ok=True)
        self.session_path.unlink(missing_ok=True)
