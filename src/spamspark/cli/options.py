"""Options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from spamspark.config import combine, read_assignments, read_config
from spamspark.settings import Settings

Repeated = Annotated[list[str], Parameter(json_list=False)]


@Parameter(name="*", group="Common options")
@dataclass
class Common:
    config: list[Path] = field(default_factory=list)
    """A TOML file of settings, such as conf/local.toml. Later files win."""
    set: Repeated = field(default_factory=list)
    """One setting, as key=value. `spamspark settings` lists them."""
    json: bool = False
    """Print the summary as one JSON object."""
    verbose: bool = False
    """Show Spark's own log, and tracebacks."""

    def layers(self, **options: Any) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The settings from files, and those from the command line, where options win."""
        given = {name: value for name, value in options.items() if value is not None}
        return list(map(read_config, self.config)), [read_assignments(self.set), given]

    def settings(self, defaults: dict[str, Any] | None = None, **options: Any) -> Settings:
        files, given = self.layers(**options)
        return combine(defaults or {}, *files, *given)


@Parameter(name="*", group="Input options")
@dataclass
class Reading:
    text_column: str | None = None
    """The name or number of the text column, if it is not found."""
    label_column: str | None = None
    """The name or number of the label column."""
    id_column: str | None = None
    """The name or number of the id column."""
    spam_label: Repeated = field(default_factory=list)
    """A label value that means spam. Give it once for each value."""

    def as_settings(self) -> dict[str, Any]:
        given = vars(self) | {"spam_labels": self.spam_label, "spam_label": None}
        return {name: value for name, value in given.items() if value}


@Parameter(name="*", group="Input options")
@dataclass
class Labelled(Reading):
    corrections: Repeated = field(default_factory=list)
    """A table of ids and labels that override the input's. Can be repeated."""


@Parameter(name="*", group="Rule options")
@dataclass
class Detecting:
    blocklist: Repeated = field(default_factory=list)
    """A file of IP addresses, networks and domains that mean spam. Can be repeated."""
    tokens: str | None = None
    """A token database. A message with over 40% spam words is then spam."""
    allow_list: Repeated = field(default_factory=list)
    """A file of senders and domains whose proven mail is ham. Can be repeated."""
    trusted_server: Repeated = field(default_factory=list)
    """The name that a server of yours gives in Authentication-Results. Can be repeated."""

    def as_settings(self) -> dict[str, Any]:
        given = vars(self).items()
        return {
            f"{name}s" if isinstance(value, list) else name: value for name, value in given if value
        }


@Parameter(name="*", group="Split options")
@dataclass
class Splitting:
    folds: int | None = None
    """Test on each of this many folds in turn."""
    test_share: float | None = None
    """With no folds, the share of messages to test on. Default: 0.2."""
    split: Literal["random", "time", "column"] | None = None
    """How to divide the messages. Default: at random, with copies kept together."""
    split_column: str | None = None
    """The column to split by, or the one with the times."""
    test_value: Repeated = field(default_factory=list)
    """A value of that column to test on. Give it once for each value."""

    def as_settings(self) -> dict[str, Any]:
        names = {"split_column": "column", "test_value": "test_values"}
        given = vars(self).items()
        return {names.get(name, name): value for name, value in given if value not in (None, [])}
