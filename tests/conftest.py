import pytest


@pytest.fixture(scope="session")
def _workers():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers:
        yield workers


@pytest.fixture
def cluster(_workers):
    """A client of two worker processes on loopback. Dask arrays use it during the test."""
    from distributed import Client

    with Client(_workers) as client:
        yield client
