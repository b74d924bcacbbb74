"""The output of `watch`: a folder for each batch, and the stream's checkpoint."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from spamspark.cluster.place import Place
from spamspark.cluster.places import latest
from spamspark.errors import UserError
from spamspark.storage.publish import summary_of

MARKER = "_watch.json"


@dataclass(frozen=True)
class Batches:
    folder: Place

    @property
    def checkpoint(self) -> Place:
        return self.folder / "_checkpoint"

    def place(self, number: int) -> Place:
        """Readers of partitioned Parquet take this name for a column."""
        return self.folder / f"batch={number:09}"

    def has(self, number: int) -> bool:
        return bool(summary_of(latest(self.place(number))))

    def _names(self) -> list[str]:
        return sorted(one.name for one in self.folder.children() if one.name.startswith("batch="))

    def newest_first(self) -> Iterator[tuple[Place, dict[str, Any]]]:
        """Each whole batch, with its summary."""
        for name in reversed(self._names()):
            if summary := summary_of(place := latest(self.folder / name)):
                yield place, summary

    def claimed(self, watched: Place) -> AbstractContextManager[None]:
        """Start a new output, or make sure that an earlier one can go on, and hold it."""
        marker, found = self.folder / MARKER, self.folder.info()
        if found and not found.is_folder:
            raise UserError(f"{self.folder} is a file. Name a new or empty folder.")
        if not marker.info():
            if found and any(not one.name.startswith(".") for one in self.folder.children()):
                raise UserError(
                    f"{self.folder} is not empty, and `watch` did not write it. "
                    "Name another folder."
                )
            marker.write_whole(json.dumps({"input": str(watched)}).encode())
        elif (earlier := json.loads(marker.read())["input"]) != str(watched):
            raise UserError(f"{self.folder} holds what arrived in {earlier}. Name another folder.")
        elif self._names() and not (self.checkpoint / "offsets").info():
            raise UserError(
                f"{self.checkpoint} is gone, so which files were scored is unknown. "
                "Restore it, or name another folder."
            )
        return marker.locked(wait=False)
