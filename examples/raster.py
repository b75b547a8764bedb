"""Map the risk of fire over a raster, chunk by chunk, on a Dask cluster.

Run: python examples/raster.py [SIDE_LENGTH]
"""

import sys

import numpy as np
import xarray as xr
from distributed import Client

import fuzzylang

RULES = """
input slope in [0, 45] "deg"
  flat, steep = partition(5, 30)
input moisture in [0, 100] "%"
  dry, moist, wet = partition(10, 40, 80)
output risk in [-0.5, 1.5]
  low, medium, high = partition(0, 0.5, 1)

table risk
  | slope \\ moisture | dry    | moist  | wet |
  | flat             | medium | low    | low |
  | steep            | high   | medium | low |
"""


def generate_terrain(side_length):
    """Generate synthetic terrain. For real data, use xr.open_dataset(path, chunks="auto")."""
    coordinates = np.linspace(0, 10_000, side_length)
    x, y = (xr.DataArray(coordinates, {name: coordinates}).chunk(500) for name in "xy")
    slope = 22 + 20 * np.sin(y / 900) * np.cos(x / 700)
    # Moisture varies only from north to south, and is broadcast along x.
    return xr.Dataset({"slope": slope, "moisture": y / 100})


if __name__ == "__main__":
    engine = fuzzylang.compile(fuzzylang.loads(RULES))
    risk = engine.batch(generate_terrain(int(sys.argv[1]) if len(sys.argv) > 1 else 4000)).risk
    # `risk` is lazy. To compute it on a remote cluster, pass the scheduler's address to Client.
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
        high_risk_fraction = float((risk > 0.7).mean().compute())
    print(f"{risk.size:,} cells, of which {high_risk_fraction:.0%} are at high risk")
