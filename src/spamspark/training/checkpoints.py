"""What rank 0 leaves after each epoch, so that a later attempt can go on from there."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamspark.cluster.place import Place

Epoch = dict[str, float]


@dataclass(frozen=True)
class Checkpoints:
    """`N.npz` has the arrays after epoch N. `N.json` has its record, and says they are whole."""

    folder: Place

    def history(self, known: int = 0) -> list[Epoch]:
        """The records of the whole epochs after the first `known`."""
        found: list[Epoch] = []
        with suppress(ValueError):  # a record that is being written, or never was to its end
            while (file := self.folder / f"{known + len(found) + 1}.json").info():
                found.append(json.loads(file.read()))
        return found

    def arrays(self, epoch: int) -> list[NDArray[Any]]:
        with np.load(io.BytesIO((self.folder / f"{epoch}.npz").read())) as stored:
            return list(stored.values())

    def write(self, record: Epoch, arrays: list[NDArray[Any]]) -> None:
        epoch = int(record["epoch"])
        np.savez(sink := io.BytesIO(), *arrays)
        (self.folder / f"{epoch}.npz").write(sink.getvalue())
        (self.folder / f"{epoch}.json").write(json.dumps(record).encode())
        (self.folder / f"{epoch - 1}.npz").delete()
