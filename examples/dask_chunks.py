"""A Dask array whose chunks live on a device, computed by worker processes on this machine.

Run it as `python examples/dask_chunks.py [device]`.
"""

import sys

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import array_api_frame as xp


def main(device):
    da.register_chunk_type(xp.Array)  # Lets Dask arrays and ours meet in one expression.
    host = np.random.default_rng(0).standard_normal((2000, 200), np.float32)
    # Each worker moves its own chunks to the device.
    meta = xp.empty((0, 0), dtype=xp.float32, device=device)
    x = da.from_array(host, chunks=(500, 200)).map_blocks(xp.asarray, device=device, meta=meta)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)

    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(host="127.0.0.1", n_workers=2, scheduler_kwargs=loopback)
    with cluster, Client(cluster):
        correlations = (scaled.T @ scaled / len(host)).compute()

    error = np.abs(np.asarray(correlations) - np.corrcoef(host.T)).max()
    print(f"{correlations.shape} correlations on '{correlations.device}', {error:.1e} from NumPy's")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else str(xp.best_device()))
