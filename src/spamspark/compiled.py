"""The decorator that compiles kernels with Numba, and caches them where it safely can."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any, Self, TypeVar, cast

import numba

from spamspark.cache import cache_folder

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def _sources(folder: Traversable) -> Iterator[bytes]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.endswith(".py"):
            yield path.read_bytes()
        elif path.name != "__pycache__" and path.is_dir():
            yield from _sources(path)


@functools.cache
def _kernel_cache() -> str | None:
    """A cache folder named after the source of every kernel, or None if there can be none.

    Numba checks only the file that defines a kernel, so after an upgrade it would keep
    running old copies of the kernels and constants that come from other files.
    """
    sources = _sources(resources.files("spamspark"))
    digest = hashlib.sha256(b"".join(text for text in sources if b"@compiled" in text))
    try:
        return str(cache_folder("kernels", digest.hexdigest()[:16]))
    except OSError:
        return None


@dataclass(frozen=True)
class Locator:
    """Numba's own locators go by the source's path, which on an executor is new for each job."""

    module: str

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self:
        return cls(function.__module__)

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_cache_path(self) -> str:
        return str(_kernel_cache())

    def get_source_stamp(self) -> None:
        """The folder's name is the stamp."""

    def get_disambiguator(self) -> str:
        return self.module


def compiled(function: Kernel) -> Kernel:
    """Compile `function` to machine code on its first call."""
    config: Any = numba.config
    usual, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        kernel = numba.njit(function, cache=bool(_kernel_cache()), nogil=True, error_model="numpy")
    finally:
        config.CACHE_LOCATOR_CLASSES = usual
    return cast(Kernel, kernel)
