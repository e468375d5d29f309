"""Runs seeds in a process for each core, against one Redis on a private socket."""

import gc
import multiprocessing
import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import redis

from batchyard.local.binaries import install_binaries
from tests.simulation.quick_redis import QuickRedis
from tests.simulation.sabotage import SABOTAGES
from tests.simulation.world import World
from tests.support.waiting import eventually

_CORES = min(len(os.sched_getaffinity(0)), 64)


def run_seeds(seeds, sabotage, keep_history):
    """Yields each seed in order, with its violation, its faults and its history."""
    os.environ["PYTHONHASHSEED"] = "0"  # For the children, so that a set has one order.
    context = multiprocessing.get_context("spawn")
    run = partial(_run, sabotage, keep_history)
    with redis_server() as socket:
        pool = ProcessPoolExecutor(min(_CORES, len(seeds)), context, _connect, (socket,))
        try:
            yield from pool.map(run, seeds)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def redis_server():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        flags = ["--port", "0", "--unixsocket", socket, "--save", "", "--databases", "1024"]
        # Larger collections are hashed with a random seed, and so have no repeatable order.
        for limit in ("hash-max-listpack", "set-max-listpack"):
            flags += [f"--{limit}-value", "1000000", f"--{limit}-entries", "1000000"]
        program = install_binaries(print) / "valkey-server"
        with subprocess.Popen([program, *flags], stdout=subprocess.DEVNULL) as server:
            try:
                eventually(socket.exists)
                yield str(socket)
            finally:
                server.kill()


def _connect(socket):
    """Each child has two databases: one in use, and one for its snapshot."""
    global _redis
    number = redis.Redis(unix_socket_path=socket).incr("children")
    _redis = QuickRedis(socket, 2 * number)
    gc.freeze()
    gc.set_threshold(50_000)


def _run(sabotage, keep_history, seed):
    world = World(seed, _redis, keep_history)
    with SABOTAGES[sabotage](_redis) if sabotage else nullcontext():
        violation = world.run()
    return seed, violation, world.faults.counts, world.history
