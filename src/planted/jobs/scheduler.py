"""Running on the user's Dask cluster. Its workers open the file themselves."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table, from_cluster
from .._text import counted
from ..check import InputError
from ..check.exports import DEFAULT_MEMORY
from ..io.files import missing_extra
from ..io.memory import allowance
from ..io.on_disk import OnDisk
from ..io.read import CHUNKED_FORMATS, chunk_notes, open_matrix

CONNECT_SECONDS = 4


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster at `address` Dask's default."""
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError as cause:
        raise missing_extra("--scheduler", cause) from cause
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786")
    with _unlogged(), ExitStack() as stack:
        try:
            asyncio.run(asyncio.wait_for(_greet(address), CONNECT_SECONDS))
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
        except Exception as cause:  # Another kind of server's reply can raise anything.
            raise InputError(
                f"cannot reach a Dask scheduler at {address}; check the address, which looks like "
                f"tcp://HOST:8786, and that it is running ({str(cause) or 'no answer'})"
            ) from cause
        if not client.nthreads():
            raise InputError(f"the scheduler at {address} has no workers; start some first")
        try:
            yield
        except KilledWorker as cause:
            raise InputError(
                f"workers of {address} kept dying, perhaps for lack of memory; give a smaller "
                "--memory"
            ) from cause
        except Exception as cause:
            if client.status == "running":
                raise
            raise InputError(f"lost the connection to the scheduler at {address}") from cause


async def _greet(address: str) -> None:
    """A client would wait for ever for a server that listens but is not Dask's."""
    from distributed import Security
    from distributed.comm import connect

    link = await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await link.close()


def read_on_workers(path: Path, options: dict[str, Any], memory: str | None) -> Table:
    import dask.array
    from distributed import get_client

    table, client = open_matrix(path, options), get_client()
    source = table.values
    if not isinstance(source, OnDisk):
        raise InputError(f"--scheduler cannot read {path}. {CHUNKED_FORMATS}")
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    least = min((worker["memory_limit"] or DEFAULT_MEMORY for worker in workers), default=None)
    allowed = (least or DEFAULT_MEMORY) if memory in (None, "auto") else allowance(memory)
    local = source.in_chunks(allowed)
    _require_visible(client, source)
    lengths = tuple(run.stop - run.start for run in local.runs)
    array = dask.array.from_array(
        source, (lengths, -1), name=False, asarray=False, fancy=False, meta=np.empty((0, 0))
    )
    notes = [*chunk_notes(source, local), f"Run on {counted(len(workers), 'Dask worker')}."]
    return replace(table, values=from_cluster(array, path.name), notes=[*table.notes, *notes])


def _require_visible(client: Any, source: OnDisk) -> None:
    """Another file at the same path would give a true proof about the wrong data."""
    own, path = source.fingerprint(), source.address.path
    seen = client.run(source.fingerprint, on_error="return")
    for worker, theirs in sorted(seen.items()):
        if isinstance(theirs, ImportError | AttributeError):
            raise InputError(f"the worker {worker} needs this release of planted: {theirs}")
        if theirs != own:
            cause = theirs if isinstance(theirs, Exception) else "it has other data there"
            raise InputError(
                f"the worker {worker} cannot see {path} ({cause}); put the file where every "
                "worker finds it at that path"
            )


@contextmanager
def _unlogged() -> Iterator[None]:
    """Dask also logs the errors that it raises, with their tracebacks."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
