"""The commands that train, score and look at messages."""

from typing import Annotated

from cyclopts import Parameter

from spamspark.cli.command import (
    Explain,
    Inputs,
    Keep,
    LocalCommand,
    MaxFpr,
    ModelFolder,
    ModelOrRegistry,
    OutputFolder,
    SparkCommand,
    app,
    workflow,
)
from spamspark.cli.options import Common, Detecting, Labelled, Reading, Splitting
from spamspark.config import read_assignments
from spamspark.contestants import contestants
from spamspark.errors import UserError
from spamspark.methods.table import METHODS

MethodName = Annotated[str | None, Parameter(help=f"One of {', '.join(METHODS)}.")]


def _is_html(_: object, path: str | None) -> None:
    if path is not None and not path.lower().endswith((".html", ".htm")):
        raise ValueError("A report's name must end in .html.")


Report = Annotated[str | None, Parameter(help="An HTML file to write.", validator=_is_html)]


def _whole_run(name: str, default_method: str, summary: str) -> None:
    def command(
        *inputs: Inputs,
        output: OutputFolder = f"spamspark-{name}",
        method: MethodName = None,
        max_fpr: MaxFpr = None,
        reading: Labelled = Labelled(),
        common: Common = Common(),
    ) -> SparkCommand:
        given = {"method": method, "max_fpr": max_fpr, "input": reading.as_settings()}
        settings = common.settings({"method": default_method}, **given)
        run = workflow("train", "pipeline")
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
    reading: Labelled = Labelled(),
    common: Common = Common(),
) -> SparkCommand:
    """Train a model on labelled messages. The default method is linear."""
    settings = common.settings(method=method, max_fpr=max_fpr, input=reading.as_settings())
    run = workflow("train", "train")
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
    reading: Labelled = Labelled(),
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
    run = workflow("compare", "compare", contestants=named)
    settings = common.settings(None, **given)
    return SparkCommand("compare", common, settings, inputs, output, run, list(named.values()))


@app.command
def score(
    *inputs: Inputs,
    model: ModelOrRegistry,
    output: OutputFolder,
    keep: Keep = None,
    explain: Explain = False,
    campaigns: Annotated[bool, Parameter(help="Group near-duplicates, as campaign_id.")] = False,
    report: Report = None,
    detecting: Detecting = Detecting(),
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Write a score and a verdict for each message, as Parquet."""
    settings = common.settings(input=reading.as_settings(), rules=detecting.as_settings())
    wanted = {"keep": keep or [], "explain": explain, "campaigns": campaigns, "report": report}
    run = workflow("score", "score", model=model, **wanted)
    return SparkCommand("score", common, settings, inputs, output, run)


@app.command
def evaluate(
    *inputs: Inputs,
    model: ModelOrRegistry,
    report: Report = None,
    evasion: Annotated[
        bool, Parameter(help="Test on disguised messages, as a report does.")
    ] = False,
    detecting: Detecting = Detecting(),
    reading: Labelled = Labelled(),
    common: Common = Common(),
) -> SparkCommand:
    """Measure a model on labelled messages."""
    settings = common.settings(input=reading.as_settings(), rules=detecting.as_settings())
    run = workflow("evaluate", "evaluate", model=model, report=report, evasion=evasion)
    return SparkCommand("evaluate", common, settings, inputs, None, run)


@app.command
def explore(
    *inputs: Inputs, output: OutputFolder, reading: Reading = Reading(), common: Common = Common()
) -> SparkCommand:
    """Report on classes, dates, lengths, words, duplicates and conflicting labels."""
    settings = common.settings(input=reading.as_settings())
    return SparkCommand("explore", common, settings, inputs, output, workflow("explore", "explore"))


@app.command
def datasets(
    *names: Annotated[str, Parameter(name="NAME", help="With none, list the corpora.")],
    output: Annotated[str, Parameter(help="The folder to put each one in.")] = "corpora",
    mirror: Annotated[str | None, Parameter(help="A URL that has each as NAME/FILE.")] = None,
    common: Common = Common(),
) -> LocalCommand:
    """Download public corpora from their publishers, with their credits."""
    from spamspark.cli.datasets import datasets

    return LocalCommand(common, lambda: datasets(names, output, mirror, common.json))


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
    run = workflow("ingest", "ingest", keep=keep or [])
    return SparkCommand("ingest", common, settings, inputs, output, run)


@app.command
def predict(
    text: Annotated[str | None, Parameter(help="The message.")] = None,
    /,
    *,
    model: ModelOrRegistry,
    file: Annotated[str | None, Parameter(help="A mail, or any other input file.")] = None,
    detecting: Detecting = Detecting(),
    reading: Reading = Reading(),
    common: Common = Common(),
) -> LocalCommand:
    """Score one message at once, with no Spark. With no TEXT and no file, ask for messages."""
    from spamspark.cli.predict import predict

    if text is not None and file is not None:
        raise UserError("Give either TEXT or --file, not both.")
    settings = common.settings(input=reading.as_settings(), rules=detecting.as_settings())
    return LocalCommand(common, lambda: predict(model, text, file, settings, common.json))


@app.command
def settings(*, common: Common = Common()) -> LocalCommand:
    """List every setting, with its value and meaning."""
    from spamspark.cli.printing import print_settings

    chosen = common.settings()
    return LocalCommand(common, lambda: print_settings(chosen, common.json))
