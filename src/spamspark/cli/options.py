"""Options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from spamspark.methods.table import row_named
from spamspark.settings import Settings, combine, read_assignments, read_config


@Parameter(name="*", group="Common options")
@dataclass
class Common:
    config: list[Path] = field(default_factory=list)
    """A TOML file of settings, such as conf/local.toml. Later files win."""
    set: Annotated[list[str], Parameter(json_list=False)] = field(default_factory=list)
    """One setting, as key=value. `spamspark settings` lists them."""
    json: bool = False
    """Print the summary as one JSON object."""
    verbose: bool = False
    """Show Spark's own log, and tracebacks."""

    def settings(self, defaults: dict[str, Any] | None = None, **options: Any) -> Settings:
        """Options win over `--set`, which wins over `--config`."""
        files = map(read_config, self.config)
        given = {name: value for name, value in options.items() if value is not None}
        settings = combine(defaults or {}, *files, read_assignments(self.set), given)
        row_named(settings.method)
        return settings


@Parameter(name="*", group="Input options")
@dataclass
class Reading:
    text_column: str | None = None
    """The name or number of the text column, if it is not found."""
    label_column: str | None = None
    """The name or number of the label column."""
    id_column: str | None = None
    """The name or number of the id column."""
    spam_label: Annotated[list[str], Parameter(json_list=False)] = field(default_factory=list)
    """A label value that means spam. Give it once for each value."""

    def as_settings(self) -> dict[str, Any]:
        given = vars(self) | {"spam_labels": self.spam_label, "spam_label": None}
        return {name: value for name, value in given.items() if value}
