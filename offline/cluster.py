"""Sends joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from monitor.errors import PlantwatchError

PATIENCE = 10  # seconds, for the scheduler to answer and again for its first worker


@contextmanager
def workers(address: str | None) -> Iterator[None]:
    """Inside this block training runs on the scheduler's workers. Without an address it stays here."""
    if not address:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise PlantwatchError("--dask needs the extra: pip install 'plantwatch[dask]'") from None
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise PlantwatchError(
            f"--dask: no scheduler answers at {address}; give one as tcp://HOST:8786"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise PlantwatchError(
                f"--dask: {address} has no workers; start `dask worker {address}`"
            ) from None
        with joblib.parallel_config(backend="dask"):
            yield
