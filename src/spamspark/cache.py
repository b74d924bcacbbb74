"""Where compiled kernels and fetched jars are kept between runs."""

import os
from pathlib import Path


def cache_folder(*parts: str) -> Path:
    """Create and return a folder under the user's cache. Raises OSError if it is not writable."""
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(root, "spamspark", *parts)
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is not writable")
    return folder
