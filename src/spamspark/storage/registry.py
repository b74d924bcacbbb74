"""A folder of promoted models, and a history whose last entry names the current one."""

import datetime
import json
import uuid
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from spamspark.cluster.place import Place
from spamspark.errors import UserError

HISTORY, MODELS = "_history", "models"
Record = dict[str, Any]


@dataclass(frozen=True)
class Registry:
    folder: Place

    def exists(self) -> bool:
        return bool((self.folder / HISTORY).info())

    def check(self) -> None:
        if not self.exists():
            raise UserError(f"{self.folder} is not a registry. `promote` makes one.")

    def check_usable(self) -> None:
        found = self.folder.info()
        if found and not self.exists() and (not found.is_folder or any(self.folder.children())):
            raise UserError(f"{self.folder} is neither a registry nor empty. Name another folder.")

    def locked(self) -> AbstractContextManager[None]:
        """Make the registry if it is new, and hold it for a change."""
        try:
            (self.folder / HISTORY).make_folder()
        except OSError as error:
            raise UserError(f"Cannot write {self.folder}: {error}") from None
        return (self.folder / HISTORY).locked()

    def model(self, model_id: str) -> Place:
        return self.folder / MODELS / model_id

    def _entries(self) -> list[Place]:
        names = (one.name for one in (self.folder / HISTORY).children()) if self.exists() else ()
        return [self.folder / HISTORY / name for name in sorted(names) if name[0].isdigit()]

    def history(self, last: int = 0) -> list[Record]:
        """The records, oldest first: all of them, or only the `last` few."""
        try:
            return [json.loads(entry.read()) for entry in self._entries()[-last:]]
        except ValueError as error:
            raise UserError(f"The history in {self.folder} is damaged: {error}") from None

    def line(self) -> list[str]:
        """The models that rollbacks would pass through, ending with the current one."""
        return next((record["line"] for record in self.history(last=1)), [])

    def current(self) -> str | None:
        return next(reversed(self.line()), None)

    def record(self, action: str, line: list[str], **facts: Any) -> Record:
        """Add to the history, which is the one step that changes the current model."""
        time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        current = line[-1] if line else None
        record = {"time": time, "action": action, "current": current, **facts, "line": line}
        number = 1 + max((int(entry.name[:8]) for entry in self._entries()), default=0)
        # Where there are no locks, two writers can take one number, and both records are kept.
        file = self.folder / HISTORY / f"{number:08}-{uuid.uuid4().hex[:8]}.json"
        file.write_whole(json.dumps(record, indent=1).encode())
        return record
