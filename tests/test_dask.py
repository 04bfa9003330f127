"""Our arrays as the chunks of Dask's, in threads and in worker processes."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import assert_matches, has_64_bits, normal, on_device

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

HOST = normal(60, 40)
PROGRAMS = {
    "elementwise": lambda x: np.where(x > 0, np.sin(x) * 2, abs(x) + x[:1]).astype("f4"),
    "reductions": lambda x: (x.sum(), x.mean(axis=0), x.max(), (x > 2).any(axis=0)),
    "matmul": lambda x: x.T @ x,
    "rechunk": lambda x: (x.rechunk((7, 33)) if hasattr(x, "rechunk") else x) + 1,
}
MORE_PROGRAMS = {
    "shapes": lambda x: (np.concatenate([x, x]).T, np.stack([x, x])[1, 5:50:3], x.reshape(-1)),
    "scans": lambda x: (x.cumsum(axis=0), np.nanmean(x, axis=0)),
    "products": lambda x: (np.tensordot(x, x, 2), np.einsum("ij,kj->ik", x, x)),
    "picking": lambda x: (x[[3, 50, 4]], np.clip(x, -1, 1), np.zeros_like(x), np.roll(x, 3, 0)),
}


def chunked():
    return da.from_array(on_device(HOST), chunks=(20, 20), asarray=False)


def check(program):
    (found,) = da.compute(program(chunked()))
    assert_matches(found, program(HOST), tolerance=2e-5)


@pytest.mark.parametrize("name", PROGRAMS | MORE_PROGRAMS)
def test_in_threads(device, name):
    check((PROGRAMS | MORE_PROGRAMS)[name])


def test_spreads(device):
    if not has_64_bits():
        pytest.skip("Dask divides by counts of int64")
    check(lambda x: (x.std(axis=1), np.nanvar(x)))


def test_places_of_extremes(device):
    """Dask joins the chunks' answers in NumPy's structured arrays, so these end on the host."""
    x = chunked()
    assert x.argmax(axis=1).compute().tolist() == HOST.argmax(axis=1).tolist()
    assert x.argmin().compute() == HOST.argmin()


def test_each_chunk_is_one_kernel(device, compiled):
    x = chunked()
    sums = (np.sin(x) * 2 + 1).map_blocks(np.sum, keepdims=True, chunks=(1, 1), meta=x._meta)
    tasks = sums.to_delayed().ravel()
    with xp.profile() as profile:
        xp.block_until_ready(*da.compute(*tasks, scheduler="sync"))
    assert (profile.kernels, profile.transfers) == (x.npartitions, 0)


def test_dask_arrays_and_ours_mix(device):
    da.register_chunk_type(xp.Array)
    x, row = chunked(), on_device(HOST[0])
    assert_matches(da.compute(x + row, row * x), (HOST + HOST[0], HOST[0] * HOST))


@pytest.fixture(scope="module")
def client():
    # With a host given, nothing looks for this machine's outside address.
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, scheduler_kwargs=loopback
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("name", PROGRAMS)
def test_in_worker_processes(device, client, name):
    check(PROGRAMS[name])


def test_the_scheduler_knows_a_chunks_size(device, client):
    future = client.submit(xp.ones, 250_000, dtype=xp.float32, device=device)
    distributed.wait(future)
    assert 10**6 < client.nbytes([future.key], summary=False)[future.key] < 10**6 + 200


def test_a_worker_is_killed_midway(device, client, tmp_path):
    def die_once(chunk, marker):
        try:
            Path(marker).touch(exist_ok=False)
        except FileExistsError:
            return chunk
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    client.wait_for_workers(2, timeout=60)
    before = set(client.run(os.getpid).values())
    x = (chunked() * 2).persist()  # The worker takes some of these chunks with it.
    distributed.wait(x)
    x = x.map_blocks(die_once, str(tmp_path / "died"), meta=x._meta)
    (found,) = da.compute([program(x) for program in PROGRAMS.values()])
    assert_matches(found, [program(HOST * 2) for program in PROGRAMS.values()], tolerance=1e-4)
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1
