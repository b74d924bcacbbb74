"""Running a function on Horovod ranks, which are the tasks of one Spark barrier stage."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import numpy as np
from pyspark import BarrierTaskContext, SparkContext

from spamspark.cluster.properties import LOOPBACK, is_local
from spamspark.errors import UserError

Result = TypeVar("Result")

GLOO_TIMEOUT_SECONDS = 300
EXECUTOR_WAIT_SECONDS = 30


def require_slots(context: SparkContext, ranks: int) -> None:
    """Spark would otherwise retry a barrier stage that cannot fit for ten minutes."""
    scala: Any = context._jsc.sc()
    profile = scala.resourceProfileManager().defaultResourceProfile()
    alone = context.master.partition("[")[0] == "local"
    deadline = time.monotonic() + (0 if alone else EXECUTOR_WAIT_SECONDS)
    while (slots := scala.maxNumConcurrentTasks(profile)) < ranks:
        if time.monotonic() >= deadline:
            raise UserError(
                f"Training needs {ranks} task slots, one for each Horovod rank, but Spark has "
                f"{slots}. Add executor cores, or lower the setting network.ranks."
            )
        time.sleep(0.5)


@contextmanager
def _rendezvous(address: str) -> Iterator[int]:
    """Horovod's meeting point. It has no authentication, so it has one address and a short life."""
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    with RendezvousHTTPServer((address, 0), RendezvousHandler, False) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _interface(address: str) -> str:
    import psutil

    for name, addresses in psutil.net_if_addrs().items():
        if any(found.address == address for found in addresses):
            return str(name)
    raise RuntimeError(f"No network interface has the executor's address, {address}")


def _gloo_variables(rank: int, hosts: list[str], port: int) -> dict[str, str]:
    """Where this rank stands among all ranks, on its host, and among hosts."""
    local_ranks = [hosts[:other].count(host) for other, host in enumerate(hosts)]
    peers = [other for other, local in enumerate(local_ranks) if local == local_ranks[rank]]
    values = {
        "HOSTNAME": hosts[rank],
        "RANK": rank,
        "SIZE": len(hosts),
        "LOCAL_RANK": local_ranks[rank],
        "LOCAL_SIZE": hosts.count(hosts[rank]),
        "CROSS_RANK": peers.index(rank),
        "CROSS_SIZE": len(peers),
        "CONTROLLER": "gloo",
        "CPU_OPERATIONS": "gloo",
        "GLOO_RENDEZVOUS_ADDR": hosts[0],
        "GLOO_RENDEZVOUS_PORT": port,
        "GLOO_IFACE": _interface(hosts[rank]),
        "GLOO_TIMEOUT_SECONDS": GLOO_TIMEOUT_SECONDS,
    }
    return {f"HOROVOD_{name}": str(value) for name, value in values.items()}


def _on_rank(function: Callable[[], Result], loopback: bool) -> Result:
    task = BarrierTaskContext.get()
    rank, threads = task.partitionId(), str(task.cpus())
    os.environ.update(
        KERAS_BACKEND="tensorflow", TF_NUM_INTRAOP_THREADS=threads, TF_NUM_INTEROP_THREADS=threads
    )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    import horovod.tensorflow as hvd
    import keras

    keras.backend.clear_session()  # Spark reuses Python workers
    host = task.getTaskInfos()[rank].address.rpartition(":")[0]
    address = LOOPBACK if loopback else socket.gethostbyname(host)
    try:
        with ExitStack() as meeting:
            port = meeting.enter_context(_rendezvous(address)) if rank == 0 else 0
            everyone = [json.loads(said) for said in task.allGather(json.dumps([address, port]))]
            os.environ.update(_gloo_variables(rank, [host for host, _ in everyone], everyone[0][1]))
            hvd.init()
            hvd.allreduce(np.zeros(1))  # returns once every rank has finished meeting
        return function()
    finally:
        hvd.shutdown()


def run_on_ranks(context: SparkContext, ranks: int, function: Callable[[], Result]) -> list[Result]:
    """Call `function` on every rank, with Horovod ready. Return the results in rank order."""
    require_slots(context, ranks)
    loopback = is_local(context.master)
    stage = context.parallelize(range(ranks), ranks).barrier()
    return stage.mapPartitions(lambda _: [_on_rank(function, loopback)]).collect()
