"""Reporting on work that runs elsewhere."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def periodically(report: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `report` from another thread while the block runs, and once more if it ends well."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            report()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
    report()
