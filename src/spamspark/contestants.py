"""The trainings that `compare` runs: each method or settings file, under each swept value."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spamspark.config import LONGEST_SWEEP, combine, read_config
from spamspark.errors import UserError
from spamspark.methods.table import row_named, sections_read
from spamspark.settings import Settings

Layers = Sequence[Mapping[str, Any]]


def _variants(layers: Layers) -> Iterator[tuple[dict[str, str], Settings]]:
    """Settings for each mix of swept values, with those of the values that bear on the method."""
    sweep = combine(*layers).sweep
    if math.prod(map(len, sweep.values())) > LONGEST_SWEEP:
        raise UserError(f"The sweeps make more than {LONGEST_SWEEP:,} combinations.")
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        settings = combine(*layers, swept)
        read, fixed = sections_read(settings), row_named(settings.method).fixed
        bearing = (name for name in swept if name.partition(".")[0] in read and name not in fixed)
        yield {name: swept[name] for name in bearing}, settings


def contestants(files: Layers, given: Layers) -> dict[str, Settings]:
    """By the name that each has in the table. `given` wins over a method's own settings file."""
    shared, found = combine(*files, *given), dict[str, Settings]()
    unused = set(shared.sweep)
    entries = [entry.strip() for entry in shared.compare.methods or [shared.method]]
    for entry in entries:
        if entry.endswith(".toml"):
            layers, stem = [*files, read_config(Path(entry)), *given], Path(entry).stem
            is_clear = sum(Path(other).stem == stem for other in entries) == 1
            title = stem if is_clear else entry
        else:
            layers, title = [*files, *given, {"method": entry}], entry
        for swept, settings in _variants(layers):
            found.setdefault(" ".join([title, *(f"{n}={v}" for n, v in swept.items())]), settings)
            unused -= set(swept)
    if unused:
        raise UserError(f"The sweep of {min(unused)} changes none of the methods being compared.")
    return found
