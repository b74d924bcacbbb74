"""Airflow DAGs: score each night, and each week train and promote. See docs/operations.md.

They run submit.sh, so Airflow's environment needs nothing of spamspark's.
"""

import datetime
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import DAG, Variable, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException
from airflow.timetables.interval import CronDataIntervalTimetable

DEFAULTS = {
    "submit": str(Path(__file__).resolve().parents[1] / "submit.sh"),
    "spark_options": [],
    "options": [],
    "score_options": [],
    "train_options": [],
    "training": "train",
    "max_fpr": 0.001,
    "corrections": None,
}
# A threshold that is set at the budget would exceed it on new messages every other week.
SHARE_OF_THE_BUDGET = 0.5


def _settings() -> dict[str, Any]:
    """The Variable `spamspark`, with the run's date as `day` and in place of each `{day}`."""
    context = get_current_context()
    date = context.get("logical_date") or context["dag_run"].run_after - datetime.timedelta(days=1)
    day, given = f"{date:%Y-%m-%d}", DEFAULTS | Variable.get("spamspark", deserialize_json=True)
    # Airflow runs a command in a temporary folder, and then deletes it with all that it holds.
    for name in {"scores", "candidates", "registry"} & set(given):
        if not (given[name].startswith("/") or urlsplit(given[name]).scheme):
            raise AirflowFailException(f"'{name}' must be an absolute path or a URI.")
    dated = {name: own.replace("{day}", day) for name, own in given.items() if isinstance(own, str)}
    return given | dated | {"day": day, "candidate": f"{given.get('candidates')}/{day}"}


def _submit(settings: dict[str, Any], *arguments: object) -> str:
    """The summary is the last line printed, so Airflow keeps it as the task's XCom."""
    words = [settings["submit"], *settings["spark_options"], *arguments, *settings["options"]]
    # Airflow renders the command as a template, which would undo the quoting.
    return "{% raw %}" + shlex.join([*map(str, words), "--json"]) + "{% endraw %}"


def _labels(settings: dict[str, Any], source: str, max_fpr: float) -> list[object]:
    corrections = ["--corrections", settings["corrections"]] if settings["corrections"] else []
    return [settings[source], "--max-fpr", max_fpr, *corrections]


@task.bash
def score() -> str:
    own = _settings()
    folders = "--model", own["registry"], "--output", f"{own['scores']}/day={own['day']}"
    return _submit(own, "score", own["messages"], *folders, *own["score_options"])


@task.bash
def train() -> str:
    own = _settings()
    labels = _labels(own, "labelled", SHARE_OF_THE_BUDGET * own["max_fpr"])
    folder = {"train": "--model", "pipeline": "--output"}[own["training"]], own["candidate"]
    return _submit(own, own["training"], *labels, *folder, *own["train_options"])


@task.bash
def promote() -> str:
    own = _settings()
    folders = "--model", own["candidate"], "--registry", own["registry"]
    return _submit(own, "promote", *_labels(own, "held_out", own["max_fpr"]), *folders)


def _dag(name: str, cron: str, **options: Any) -> DAG:
    return DAG(
        f"spamspark_{name}",
        schedule=CronDataIntervalTimetable(cron, "UTC"),
        start_date=datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
        catchup=False,
        default_args={"retries": 2, "retry_delay": datetime.timedelta(minutes=10)},
        tags=["spamspark"],
        **options,
    )


with _dag("nightly", "0 1 * * *") as nightly:
    score()

with _dag("weekly", "0 3 * * 0", max_active_runs=1) as weekly:
    train() >> promote()
