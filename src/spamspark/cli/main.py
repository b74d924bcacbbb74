"""Running a command: standard output, standard error and the exit code."""

import io
import json
import logging
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from cyclopts import CycloptsError

from spamspark.cli import commands, operations
from spamspark.cli.command import LocalCommand, SparkCommand, app
from spamspark.cli.needs import jars_for
from spamspark.cli.printing import summary_lines
from spamspark.errors import UserError

# spark-submit merges the driver's two streams, so `submit.sh` takes the summary from this file.
SUMMARY_FILE = "SPAMSPARK_SUMMARY_FILE"
PROGRESS_SECONDS = 5
COMMAND_MODULES = commands, operations  # importing each adds its commands to `app`


def parse(arguments: Sequence[str]) -> SparkCommand | LocalCommand | None:
    """None once help or the version has been printed."""
    try:
        command = app(list(arguments), exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise UserError(f"{error} See --help.") from None
    return command if isinstance(command, SparkCommand | LocalCommand) else None


@contextmanager
def spark_log(verbose: bool) -> Iterator[Path | None]:
    """A file for Spark's own log. It is kept only if the job fails for a reason of its own."""
    if verbose:
        yield None
        return
    descriptor, name = tempfile.mkstemp(prefix="spamspark-", suffix=".log")
    os.close(descriptor)
    try:
        yield Path(name)
    except Exception as error:
        if not isinstance(error, UserError):
            error.add_note(f"Spark's log is in {name}")
            name = ""
        raise
    finally:
        if name:
            os.unlink(name)


def _run_on_spark(command: SparkCommand) -> dict[str, Any]:
    from spamspark.cluster import session
    from spamspark.progress import periodically
    from spamspark.workflows.job import Job

    properties, submitted = dict(command.settings.spark), session.is_submitted()
    if not submitted and (jars := jars_for(command.trains, properties)):
        properties["spark.jars"] = ",".join(filter(None, [properties.get("spark.jars"), *jars]))
    with spark_log(command.common.verbose or submitted) as log:
        spark = session.start_spark(command.name, properties, log)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # PySpark's can deadlock
        try:
            job = Job(command.name, spark, command.settings, command.inputs, command.output)
            report = session.task_reporter(spark)
            with session.user_errors_from_tasks(), periodically(report, PROGRESS_SECONDS):
                return command.run(job)
        finally:
            with suppress(Exception):  # the JVM may have died
                spark.stop()


def _run(arguments: Sequence[str]) -> int:
    started, command = time.monotonic(), parse(arguments)
    if isinstance(command, LocalCommand):
        command.run()
    elif command:
        summary = _run_on_spark(command) | {"seconds": round(time.monotonic() - started, 2)}
        text = json.dumps(summary) if command.common.json else "\n".join(summary_lines(summary))
        if SUMMARY_FILE in os.environ:
            Path(os.environ[SUMMARY_FILE]).write_text(text + "\n", "utf-8")
        else:
            print(text)
    return 0


def exit_after(run: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> NoReturn:
    """Exit with 2 for the user's mistake, which gets one line, and with 1 for any other failure."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger("spamspark").addHandler(handler)
    logging.getLogger("spamspark").setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())  # Py4J logs tracebacks when stopped
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # ids and paths, in an ASCII locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = run(arguments)
    except UserError as error:
        print(f"spamspark: {error}", file=sys.stderr)
        code = 2
    except KeyboardInterrupt:
        print("spamspark: interrupted", file=sys.stderr)
        code = 1
    except BrokenPipeError:  # as in `spamspark settings | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    except Exception:
        lines = traceback.format_exc().splitlines()
        shown = (line for line in lines if "--verbose" in arguments or not line.startswith("\tat "))
        print("\n".join(shown), file=sys.stderr)
        code = 1
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    exit_after(_run, sys.argv[1:] if arguments is None else arguments)
