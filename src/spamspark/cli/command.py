"""What a command is. It checks its arguments and says what to run, so a launcher can look first."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from spamspark import __version__
from spamspark.cli.options import Common
from spamspark.errors import UserError
from spamspark.settings import Settings

if TYPE_CHECKING:
    from spamspark.workflows.job import Job

app = App(
    name="spamspark",
    help="Spam and fraud detection for mail, SMS and comments, on Spark.",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)

Inputs = Annotated[str, Parameter(name="INPUT", help="Files, folders, globs or URIs.")]
ModelFolder = Annotated[str, Parameter(help="The model folder.")]
OutputFolder = Annotated[str, Parameter(help="The folder to write, or to replace from a past run.")]
ModelOrRegistry = Annotated[str, Parameter(help="A model folder, or a registry.")]
Explain = Annotated[bool, Parameter(help="Add each message's weightiest words to its reasons.")]
MaxFpr = Annotated[
    float | None, Parameter(help="The share of ham that may be called spam. Default: 0.001.")
]
Keep = Annotated[list[str] | None, Parameter(help="An input column to copy. Can be repeated.")]


NEED_NO_INPUT = "demo", "pipeline", "history", "rollback"


@dataclass(frozen=True)
class SparkCommand:
    name: str
    common: Common
    settings: Settings
    inputs: Sequence[str]
    output: str | None
    run: Callable[["Job"], dict[str, Any]]
    trains: Sequence[Settings] = ()

    def __post_init__(self) -> None:
        if not self.inputs and self.name not in NEED_NO_INPUT:
            raise UserError(f"`{self.name}` needs an INPUT: a file, a folder, a glob or a URI.")
        if self.output == "":
            raise UserError("The name of the folder to write is empty.")


@dataclass(frozen=True)
class LocalCommand:
    """Runs with no JVM, and prints for itself."""

    common: Common
    run: Callable[[], None]


def workflow(module: str, function: str, **arguments: Any) -> Callable[["Job"], dict[str, Any]]:
    """Import late: PySpark and Numba take a second that `--help` should not."""

    def run(job: "Job") -> dict[str, Any]:
        from spamspark.storage.model_folder import load

        given = dict(arguments)
        if "model" in given:
            given["classifier"] = load(given.pop("model"))
        found = getattr(importlib.import_module(f"spamspark.workflows.{module}"), function)
        return dict(found(job, **given))

    return run
