"""How many Horovod ranks the cluster has room for."""

import time
from typing import Any

from pyspark import SparkContext
from pyspark.resource import ResourceProfile, ResourceProfileBuilder, TaskResourceRequests

from spamspark.cluster.properties import is_one_process
from spamspark.errors import UserError
from spamspark.settings.methods import NetworkSettings

EXECUTOR_WAIT_SECONDS = 30
# Each rank adds a batch to every step. With fewer steps than this in an epoch, more ranks would
# only make the network learn less from it.
FEWEST_STEPS = 25
MOST_LOCAL_RANKS = 16  # each loads TensorFlow, which takes most of a gigabyte


def gpu_profile(context: SparkContext) -> ResourceProfile | None:
    """If executors have GPUs, a whole one for each rank. Other stages still use every core."""
    conf = context.getConf()
    gpus = float(conf.get("spark.executor.resource.gpu.amount", "0"))
    if not gpus or is_one_process(context.master):
        return None
    wanted = TaskResourceRequests().cpus(int(conf.get("spark.task.cpus", "1"))).resource("gpu", 1)
    return ResourceProfileBuilder().require(wanted).build


def require_slots(context: SparkContext, ranks: int) -> int:
    """The number of slots. Spark would retry a barrier stage that cannot fit for ten minutes."""
    if context.getConf().get("spark.dynamicAllocation.enabled", "false").lower() == "true":
        raise UserError(
            "Spark cannot start Horovod's ranks together under dynamic allocation. "
            "Set spark.dynamicAllocation.enabled=false for this job."
        )
    scala: Any = context._jsc.sc()
    manager, gpus = scala.resourceProfileManager(), gpu_profile(context)
    profile = gpus._java_resource_profile if gpus else manager.defaultResourceProfile()
    manager.addResourceProfile(profile)
    deadline = time.monotonic() + (0 if is_one_process(context.master) else EXECUTOR_WAIT_SECONDS)
    while (slots := scala.maxNumConcurrentTasks(profile)) < ranks:
        if time.monotonic() >= deadline:
            kind, more = ("GPUs", "executors") if gpus else ("task slots", "executor cores")
            raise UserError(
                f"Training needs {ranks} {kind}, one for each Horovod rank, but Spark has "
                f"{slots}. Add {more}, or lower the setting network.ranks."
            )
        time.sleep(0.5)
    return int(slots)


def choose_ranks(context: SparkContext, settings: NetworkSettings, messages: int) -> int:
    slots = require_slots(context, settings.ranks or 1)
    if is_one_process(context.master):
        slots = min(slots, MOST_LOCAL_RANKS)
    return settings.ranks or min(slots, max(2, messages // (settings.batch * FEWEST_STEPS)))
