import os
from pathlib import Path


def write(path: Path, text: str, *, private: bool = False) -> None:
    """Replace a file in one step, so that a crash or a reader never finds half of it."""
    # Imported late, to keep it out of the hooks' start.
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    # mkstemp gives mode 600 before anything is written.
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(descriptor)
        if not private:
            draft.chmod(path.stat().st_mode & 0o777 if path.exists() else _usual_mode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> str:
    """A file's text, or nothing. Bytes that are not UTF-8 survive a later `write`."""
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""


def _usual_mode() -> int:
    # The mask can be read only by setting it.
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask
