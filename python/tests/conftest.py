"""The tests run against the installed package. With J2K_TEST_BACKEND=cpu or cuda, only that backend is tested."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import pytest

import j2k


def require(backend: Any) -> Any:
    only = os.environ.get("J2K_TEST_BACKEND")
    if only and only != backend:
        pytest.skip(f"J2K_TEST_BACKEND is {only}")
    try:
        j2k.default_context(backend)
    except j2k.Error as error:
        if only:
            raise
        pytest.skip(str(error))
    return backend


@pytest.fixture(params=["cpu", "cuda"])
def backend(request: pytest.FixtureRequest) -> Any:
    return require(request.param)


@pytest.fixture
def cuda() -> None:
    """A GPU, or the stand-in driver."""
    require("cuda")


@pytest.fixture(scope="session")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """A real Dask cluster of two worker processes, on this machine's loopback."""
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    settings = {
        "distributed.comm.timeouts.connect": "5 minutes",
        "distributed.deploy.lost-worker-timeout": "5 minutes",  # On a busy machine, a worker is slow to come back.
        "distributed.scheduler.allowed-failures": 1,
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected
