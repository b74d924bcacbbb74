"""The launcher behind `submit.sh`: it builds the spark-submit command for a job, and runs it."""

import importlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from spamspark.cli import shipping
from spamspark.cli.command import LocalCommand, SparkCommand
from spamspark.cli.main import SUMMARY_FILE, exit_after, parse, spark_log
from spamspark.cli.needs import extras_for, jars_for
from spamspark.cluster.class_archive import class_archive_properties
from spamspark.cluster.java import check_java
from spamspark.cluster.properties import (
    SETTLED,
    check_resources,
    default_properties,
    environment,
    is_local,
)

FLAGS = ("--verbose", "-v", "--supervise", "--load-spark-defaults")
AS_PROPERTY = {
    "--master": "spark.master",
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--archives": "spark.archives",
    "--deploy-mode": "spark.submit.deployMode",
    "--py-files": "spark.submit.pyFiles",
}
LOG_LINES_SHOWN = 15
SECRET = re.compile(r"secret|password|token|access[._]?key|account\.key", re.IGNORECASE)


def split_arguments(arguments: Sequence[str]) -> tuple[dict[str, str], list[str], list[str]]:
    """The Spark properties that are given, the other spark-submit options, and the job's own."""
    properties, options, rest = {}, [], list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("-h", "--help", "--version"):
        name, equals, value = rest.pop(0).partition("=")
        if name in FLAGS:
            options.append(name)
            continue
        value = value if equals or not rest else rest.pop(0)
        if name in ("--conf", "-c"):
            key, _, value = value.partition("=")
            properties[key] = value
        elif name in AS_PROPERTY:
            properties[AS_PROPERTY[name]] = value
        else:
            options += [name, value]
    return properties, options, rest


def _site_properties(options: list[str]) -> dict[str, str]:
    """What spark-submit will read from its properties file."""
    folder = os.environ.get("SPARK_CONF_DIR") or f"{os.environ.get('SPARK_HOME', '')}/conf"
    named = dict(itertools.pairwise(options)).get("--properties-file")
    file = Path(named or f"{folder}/spark-defaults.conf")
    text = file.read_text("utf-8") if file.is_file() else ""
    return dict(re.findall(r"^\s*(spark\.[^\s=:]+)[ \t=:]+(.*?)\s*$", text, re.MULTILINE))


def spark_submit(
    command: SparkCommand, given: dict[str, str], options: list[str], folder: Path
) -> tuple[list[str], dict[str, str]]:
    """The command line up to the job's file, and its environment."""
    site, chosen = _site_properties(options), command.settings.spark | given
    master = (site | chosen).get("spark.master") or os.environ.get("MASTER", "local[*]")
    check_resources(master, chosen)
    defaults = {
        name: value for name, value in default_properties(master).items() if name not in site
    }
    defaults |= class_archive_properties(master, site | chosen)
    properties = defaults | chosen | {"spark.master": master, SETTLED: "true"}
    added = {"spark.jars": jars_for(command.trains, site | chosen)}
    is_client = (site | chosen).get("spark.submit.deployMode") != "cluster"
    if not is_local(master):
        added["spark.submit.pyFiles"] = [shipping.code_archive(folder)]
    if not (
        is_local(master)
        or "PYSPARK_PYTHON" in os.environ
        or "spark.pyspark.python" in site | chosen
    ):
        added["spark.archives"] = [shipping.python_archive(extras_for(command.trains))]
        properties["spark.pyspark.python"] = shipping.PYTHON
    if is_client:
        properties.setdefault("spark.pyspark.driver.python", sys.executable)
    # Anyone on the machine can read a command line. The driver reads these from the settings.
    for name in filter(SECRET.search, command.settings.spark.keys() - given.keys()):
        if name.startswith(("spark.hadoop.", "spark.executorEnv.")):
            del properties[name]
    for name, paths in added.items():
        if paths:
            properties[name] = ",".join(filter(None, [(site | chosen).get(name), *paths]))
    line = [str(Path(sys.executable).with_name("spark-submit"))]
    line += (part for name, value in properties.items() for part in ("--conf", f"{name}={value}"))
    variables = os.environ | environment(master, os.environ)
    if is_client:
        variables[SUMMARY_FILE] = str(folder / "summary")
    return line + options, variables


def _wait(line: list[str], variables: dict[str, str], log: Path | None) -> int:
    """The driver's Python prints to spark-submit's standard output, and the JVM to its error."""
    with ExitStack() as stack:
        errors = stack.enter_context(log.open("w")) if log else None
        child = stack.enter_context(subprocess.Popen(line, env=variables, stdout=2, stderr=errors))
        stack.callback(child.terminate)
        code = child.wait()
    if code not in (0, 2):
        tail = log.read_text(errors="replace").splitlines() if log else []
        shown = [text for text in tail if not text.startswith("\t")][-LOG_LINES_SHOWN:]
        raise RuntimeError("\n".join([f"spark-submit exited with {code}.", *shown]))
    return code


def _submit(arguments: Sequence[str]) -> int:
    checkout = Path(arguments[0])
    given, options, rest = split_arguments(arguments[1:])
    command = parse(rest)
    if not isinstance(command, SparkCommand):
        if isinstance(command, LocalCommand):
            command.run()
        return 0
    check_java()
    if extras := extras_for(command.trains):
        if subprocess.run([checkout / "tools/install.sh", *extras], check=False).returncode:
            return 1
        importlib.invalidate_caches()
    verbose = command.common.verbose or bool({"-v", "--verbose"} & set(options))
    with tempfile.TemporaryDirectory() as folder, spark_log(verbose) as log:
        line, variables = spark_submit(command, given, options, Path(folder))
        code = _wait(
            [*line, str(checkout / "jobs" / f"{command.name}.py"), *rest[1:]], variables, log
        )
        if (summary := Path(folder, "summary")).exists():
            sys.stdout.write(summary.read_text("utf-8"))
        return code


if __name__ == "__main__":
    exit_after(_submit, sys.argv[1:])
