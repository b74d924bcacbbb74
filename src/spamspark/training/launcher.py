"""Running a function on Horovod ranks, which are the tasks of one Spark barrier stage."""

import http.client
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from pyspark import BarrierTaskContext, SparkContext

from spamspark.cluster.hadoop_place import s3_variables
from spamspark.cluster.properties import LOOPBACK, is_local
from spamspark.training.slots import gpu_profile, require_slots

Result = TypeVar("Result")

MET = "met"  # the scope in which each rank says that it has found the others
GLOO_TIMEOUT_SECONDS = 300


@contextmanager
def _rendezvous(address: str, ranks: int) -> Iterator[int]:
    """Horovod's meeting point. It has no authentication, so it closes once the ranks have met.

    It is on the driver, since ranks could pass a port around only with Spark's `allGather`,
    after which a local Spark 3.5 never exits.
    """
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    server, over = RendezvousHTTPServer((address, 0), RendezvousHandler, False), threading.Event()
    server.timeout, server.daemon_threads = 0.05, True

    def serve() -> None:
        with server:
            while not over.is_set() and len(server.cache.get(MET, ())) < ranks:
                server.handle_request()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield server.server_address[1]
    finally:
        over.set()
        thread.join()


def _interface(address: str) -> str:
    import psutil

    for name, addresses in psutil.net_if_addrs().items():
        if any(found.address == address for found in addresses):
            return str(name)
    raise RuntimeError(f"No network interface has the executor's address, {address}")


def _gloo_variables(rank: int, hosts: list[str], driver: tuple[str, int]) -> dict[str, str]:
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
        "GLOO_RENDEZVOUS_ADDR": driver[0],
        "GLOO_RENDEZVOUS_PORT": driver[1],
        "GLOO_IFACE": _interface(hosts[rank]),
        "GLOO_TIMEOUT_SECONDS": GLOO_TIMEOUT_SECONDS,
    }
    return {f"HOROVOD_{name}": str(value) for name, value in values.items()}


def _on_rank(
    function: Callable[[], Result],
    driver: tuple[str, int],
    store: dict[str, str],
    rows: Iterable[int],
) -> Result:
    task = BarrierTaskContext.get()
    rank, threads, gpu = task.partitionId(), str(task.cpus()), task.resources().get("gpu")
    # Spark names each task's GPU, but neither shows it nor hides the others.
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu.addresses[0] if gpu else ""
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi numbers them, not by speed
    if not gpu:
        # Spark reuses a worker only if it has read its rows. One with a GPU must end instead, since
        # TensorFlow would hold that GPU's memory and could never be moved to another.
        list(rows)
    os.environ.update(
        KERAS_BACKEND="tensorflow", TF_NUM_INTRAOP_THREADS=threads, TF_NUM_INTEROP_THREADS=threads
    )
    os.environ.update(store)  # for the shards and checkpoints, which PyArrow reads
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    import horovod.tensorflow as hvd
    import keras

    keras.backend.clear_session()  # Spark reuses Python workers
    names = (info.address.rpartition(":")[0] for info in task.getTaskInfos())
    hosts = [LOOPBACK if driver[0] == LOOPBACK else socket.gethostbyname(name) for name in names]
    os.environ.update(_gloo_variables(rank, hosts, driver))
    try:
        hvd.init()
        with closing(http.client.HTTPConnection(*driver, timeout=GLOO_TIMEOUT_SECONDS)) as meeting:
            meeting.request("PUT", f"/{MET}/{rank}", b"")
            meeting.getresponse()
        return function()
    finally:
        hvd.shutdown()


def run_on_ranks(context: SparkContext, ranks: int, function: Callable[[], Result]) -> list[Result]:
    """Call `function` on every rank, with Horovod ready. Return the results in rank order."""
    require_slots(context, ranks)
    conf, host, bound = context.getConf(), LOOPBACK, LOOPBACK
    if not is_local(context.master):
        host = conf.get("spark.driver.host", socket.getfqdn())
        bound = conf.get("spark.driver.bindAddress", host)
    store = s3_variables(context)
    with _rendezvous(bound, ranks) as port:
        stage = context.parallelize(list(range(ranks)), ranks).barrier()
        results = stage.mapPartitions(lambda rows: [_on_rank(function, (host, port), store, rows)])
        gpus = gpu_profile(context)
        return (results.withResources(gpus) if gpus else results).collect()
