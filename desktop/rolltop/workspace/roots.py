"""Which folder a workspace is."""

from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.core.text import well_formed


def workspace_at(folder: Path) -> Path:
    """The real path, by which a workspace is known."""
    path = folder.expanduser().resolve()
    if not path.is_dir():
        problem = "is a file, not a folder" if path.exists() else "does not exist"
        raise RolltopError(f"The workspace {folder} {problem}. Give the folder of a project.")
    if well_formed(str(path)) != str(path):
        raise RolltopError(f"The name of {well_formed(str(path))} is not valid text. Rename that folder.")
    return path
