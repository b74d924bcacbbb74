"""The commands. Each checks its arguments and says what to run, so a launcher can look first."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from spamspark import __version__
from spamspark.cli.options import Common, Reading, Splitting
from spamspark.config import read_assignments
from spamspark.contestants import contestants
from spamspark.errors import UserError
from spamspark.methods.table import METHODS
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
MethodName = Annotated[str | None, Parameter(help=f"One of {', '.join(METHODS)}.")]
MaxFpr = Annotated[
    float | None, Parameter(help="The share of ham that may be called spam. Default: 0.001.")
]
Keep = Annotated[list[str] | None, Parameter(help="An input column to copy. Can be repeated.")]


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
        if not self.inputs and self.name not in ("demo", "pipeline"):
            raise UserError(f"`{self.name}` needs an INPUT: a file, a folder, a glob or a URI.")
        if self.output == "":
            raise UserError("The name of the folder to write is empty.")


@dataclass(frozen=True)
class LocalCommand:
    """Runs with no JVM, and prints for itself."""

    common: Common
    run: Callable[[], None]


def _workflow(module: str, function: str, **arguments: Any) -> Callable[["Job"], dict[str, Any]]:
    """Import late: PySpark and Numba take a second that `--help` should not."""

    def run(job: "Job") -> dict[str, Any]:
        from spamspark.storage.model_folder import load

        given = dict(arguments)
        if "model" in given:
            given["classifier"] = load(given.pop("model"))
        workflow = getattr(importlib.import_module(f"spamspark.workflows.{module}"), function)
        return dict(workflow(job, **given))

    return run


def _whole_run(name: str, default_method: str, summary: str) -> None:
    def command(
        *inputs: Inputs,
        output: OutputFolder = f"spamspark-{name}",
        method: MethodName = None,
        max_fpr: MaxFpr = None,
        reading: Reading = Reading(),
        common: Common = Common(),
    ) -> SparkCommand:
        given = {"method": method, "max_fpr": max_fpr, "input": reading.as_settings()}
        settings = common.settings({"method": default_method}, **given)
        run = _workflow("train", "pipeline")
        return SparkCommand(name, common, settings, inputs, output, run, [settings])

    details = (
        "Trains on four fifths of the input, then scores and judges the rest. With no INPUT it "
        f"reads a bundled, model-written sample. The output is ./spamspark-{name} by default."
    )
    app.command(command, name=name, help=f"{summary}\n\n{details}")


_whole_run("demo", "linear", "Train, evaluate and score with the fast default method.")
_whole_run("pipeline", "topic-lstm", "Run every stage, from tokens to Horovod to Parquet.")


@app.command
def train(
    *inputs: Inputs,
    model: ModelFolder,
    method: MethodName = None,
    max_fpr: MaxFpr = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Train a model on labelled messages. The default method is linear."""
    settings = common.settings(method=method, max_fpr=max_fpr, input=reading.as_settings())
    run = _workflow("train", "train")
    return SparkCommand("train", common, settings, inputs, model, run, [settings])


@app.command
def compare(
    *inputs: Inputs,
    output: OutputFolder,
    methods: Annotated[
        str | None, Parameter(help="Names of methods, or settings files, with commas between.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Parameter(help="Values to try: topics.count=1..10. Can be repeated.", json_list=False),
    ] = None,
    max_fpr: MaxFpr = None,
    splitting: Splitting = Splitting(),
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Train and test methods on the same split, and write one table of the results."""
    given = {
        "compare": splitting.as_settings() | ({"methods": methods} if methods else {}),
        "sweep": read_assignments(sweep or [], "--sweep"),
        "max_fpr": max_fpr,
        "input": reading.as_settings(),
    }
    named = contestants(*common.layers(**given))
    run = _workflow("compare", "compare", contestants=named)
    settings = common.settings(None, **given)
    return SparkCommand("compare", common, settings, inputs, output, run, list(named.values()))


@app.command
def score(
    *inputs: Inputs,
    model: ModelFolder,
    output: OutputFolder,
    keep: Keep = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Write a score and a verdict for each message, as Parquet."""
    settings = common.settings(input=reading.as_settings())
    run = _workflow("score", "score", model=model, keep=keep or [])
    return SparkCommand("score", common, settings, inputs, output, run)


@app.command
def evaluate(
    *inputs: Inputs, model: ModelFolder, reading: Reading = Reading(), common: Common = Common()
) -> SparkCommand:
    """Measure a model on labelled messages."""
    settings = common.settings(input=reading.as_settings())
    run = _workflow("evaluate", "evaluate", model=model)
    return SparkCommand("evaluate", common, settings, inputs, None, run)


@app.command
def ingest(
    *inputs: Inputs,
    output: OutputFolder,
    keep: Keep = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Parse mail and tables once, into Parquet that every command reads."""
    settings = common.settings(input=reading.as_settings())
    run = _workflow("ingest", "ingest", keep=keep or [])
    return SparkCommand("ingest", common, settings, inputs, output, run)


@app.command
def predict(
    text: Annotated[str | None, Parameter(help="The message.")] = None,
    /,
    *,
    model: ModelFolder,
    file: Annotated[str | None, Parameter(help="A mail, or any other input file.")] = None,
    reading: Reading = Reading(),
    common: Common = Common(),
) -> LocalCommand:
    """Score one message at once, with no Spark. With no TEXT and no file, ask for messages."""
    from spamspark.cli.predict import predict

    if text is not None and file is not None:
        raise UserError("Give either TEXT or --file, not both.")
    settings = common.settings(input=reading.as_settings())
    return LocalCommand(common, lambda: predict(model, text, file, settings, common.json))


@app.command
def settings(*, common: Common = Common()) -> LocalCommand:
    """List every setting, with its value and meaning."""
    from spamspark.cli.printing import print_settings

    chosen = common.settings()
    return LocalCommand(common, lambda: print_settings(chosen, common.json))
