"""The decorator that compiles kernels with Numba, and caches them where it safely can."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from spamspark.cache import cache_folder

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


@functools.cache
def _kernel_cache() -> str | None:
    """A cache folder named after the source of every kernel, or None if there can be none.

    Numba checks only the file that defines a kernel, so after an upgrade it would keep
    running old copies of the kernels and constants that come from other files.
    """
    package = Path(__file__).parent
    if not package.is_dir():  # imported from a zip on an executor
        return None
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"@compiled" in text))
    try:
        return str(cache_folder("kernels", digest.hexdigest()[:16]))
    except OSError:
        return None


def compiled(function: Kernel) -> Kernel:
    """Compile `function` to machine code on its first call."""
    folder = _kernel_cache()
    usual = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = folder or usual  # type: ignore[attr-defined]
    try:
        kernel = numba.njit(function, cache=bool(folder), nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]
    return cast(Kernel, kernel)
