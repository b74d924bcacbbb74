"""The commands that keep a filter running: the registry, the token database and `watch`."""

from typing import Annotated

from cyclopts import Parameter, validators

from spamspark.cli.command import (
    Explain,
    Inputs,
    ModelFolder,
    ModelOrRegistry,
    SparkCommand,
    app,
    workflow,
)
from spamspark.cli.options import Common, Detecting, Labelled, Reading

RegistryFolder = Annotated[str, Parameter(help="The registry's folder.")]


@app.command
def promote(
    *inputs: Inputs,
    model: ModelFolder,
    registry: RegistryFolder,
    max_fpr: Annotated[
        float | None, Parameter(help="The budget to hold it to. Default: the one it trained with.")
    ] = None,
    reading: Labelled = Labelled(),
    common: Common = Common(),
) -> SparkCommand:
    """Make a model the registry's current one, if it is no worse on these labelled messages."""
    settings = common.settings(max_fpr=max_fpr, input=reading.as_settings())
    run = workflow("promote", "promote", candidate=model)
    return SparkCommand("promote", common, settings, inputs, registry, run)


@app.command
def rollback(
    *,
    registry: RegistryFolder,
    to: Annotated[str | None, Parameter(help="The id of any model that was promoted.")] = None,
    common: Common = Common(),
) -> SparkCommand:
    """Go back to the model that was current before this one."""
    run = workflow("promote", "rollback", to=to)
    return SparkCommand("rollback", common, common.settings(), [], registry, run)


@app.command
def history(*, registry: RegistryFolder, common: Common = Common()) -> SparkCommand:
    """List a registry's promotions, rejections and rollbacks."""
    run = workflow("promote", "history")
    return SparkCommand("history", common, common.settings(), [], registry, run)


@app.command
def tokens(
    *inputs: Inputs,
    database: Annotated[str, Parameter(help="The folder to make, or to add to.")],
    reading: Labelled = Labelled(),
    common: Common = Common(),
) -> SparkCommand:
    """Add the words of labelled messages to a token database."""
    settings = common.settings(input=reading.as_settings())
    return SparkCommand("tokens", common, settings, inputs, database, workflow("tokens", "tokens"))


@app.command
def watch(
    folder: Annotated[str, Parameter(name="INPUT", help="The folder or URI where files arrive.")],
    /,
    *,
    model: ModelOrRegistry,
    output: Annotated[str, Parameter(help="The folder to write, or to go on with.")],
    interval: Annotated[
        float,
        Parameter(help="Seconds between looks. Default: 30.", validator=validators.Number(gt=0)),
    ] = 30,
    once: Annotated[bool, Parameter(help="Score what has arrived, and stop.")] = False,
    explain: Explain = False,
    detecting: Detecting = Detecting(),
    reading: Reading = Reading(),
    common: Common = Common(),
) -> SparkCommand:
    """Score files as they arrive, each exactly once, until stopped."""
    settings = common.settings(input=reading.as_settings(), rules=detecting.as_settings())
    run = workflow("watch", "watch", path=model, interval=interval, once=once, explain=explain)
    return SparkCommand("watch", common, settings, [folder], output, run)
