"""Run calls on joblib's active backend, without waiting for ever on a worker that has died."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def as_completed(calls: Iterable[Callable[[], T]], n_jobs: int) -> Iterator[T]:
    """Yield the value of each call as it finishes. Raise `BrokenExecutor` if a worker dies."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend = get_active_backend()[0]
    if type(backend).__name__ == "DaskDistributedBackend":
        return _on_dask(backend, list(calls))
    return Parallel(n_jobs, return_as="generator_unordered")(delayed(call)() for call in calls)


def _on_dask(backend: Any, calls: list[Callable[[], T]]) -> Iterator[T]:
    """joblib's own bridge to Dask never hears of a task that ended with its worker."""
    from distributed import KilledWorker, as_completed

    futures = backend.client.map(operator.call, calls, pure=False, **backend.submit_kwargs)
    death = None
    try:
        for future in as_completed(futures):
            try:
                yield future.result()
            except KilledWorker as error:
                death = error
    finally:
        backend.client.cancel(futures)
    if death:
        raise BrokenExecutor(str(death)) from death
