"""Learn the elevation of the coast around Vancouver Island from longitude and latitude.

    python examples/terrain.py [PICTURE]

The grid is `topobathy.npz`, from matplotlib's sample data.
"""

import sys
import time

import numpy as np
from matplotlib import cbook, colormaps, colors
from matplotlib.figure import Figure

import nbtrain

HIDDEN = (20, 20)
MAX_ITER = 200
TEST_FRACTION = 0.2


def plot_maps(longitude, latitude, maps, path):
    sea = colormaps["Blues_r"](np.linspace(0, 0.8, 128))
    land = colormaps["terrain"](np.linspace(0.25, 1, 128))
    style = {
        "cmap": colors.ListedColormap(np.vstack([sea, land])),
        "norm": colors.TwoSlopeNorm(0, -1500, 2200),
    }
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    axes = figure.subplots(1, len(maps), sharey=True)
    for ax, (title, elevation) in zip(axes, maps.items(), strict=True):
        mesh = ax.pcolormesh(longitude, latitude, elevation, **style)
        ax.set(title=title, xlabel="longitude (°E)", aspect=1 / np.cos(np.radians(latitude.mean())))
    axes[0].set_ylabel("latitude (°N)")
    figure.colorbar(mesh, ax=axes, label="elevation (m)")
    figure.savefig(path, dpi=130)


def main(image_path="terrain.png"):
    with cbook.get_sample_data("topobathy.npz") as grid:
        elevation = grid["topo"]
        longitude, latitude = np.meshgrid(grid["longitude"], grid["latitude"])
    X, y = np.column_stack([longitude.ravel(), latitude.ravel()]), elevation.ravel()
    test_mask = np.random.default_rng(0).random(len(y)) < TEST_FRACTION

    print("Loading the kernels. The first run compiles them.", flush=True)
    start = time.perf_counter()
    nbtrain.fit(X[~test_mask], y[~test_mask], hidden=HIDDEN, max_iter=1)
    print(f"Ready in {time.perf_counter() - start:.1f} s.", flush=True)

    start = time.perf_counter()
    model = nbtrain.fit(X[~test_mask], y[~test_mask], hidden=HIDDEN, max_iter=MAX_ITER)
    seconds = time.perf_counter() - start

    predicted = model.predict(X)
    size = f"{len(model.networks)} networks of {len(model.networks[0].weights)} weights"
    print(f"Fitted {size} to {np.sum(~test_mask):,} points in {seconds:.1f} s.")
    error = np.sqrt(np.mean((predicted[test_mask] - y[test_mask]) ** 2))
    print(f"Held-out RMSE: {error:.0f} m on {np.sum(test_mask):,} points", end=" ")
    print(f"(their standard deviation is {y[test_mask].std():.0f} m).")

    maps = {
        f"True: {y.size:,} values": elevation,
        f"Learned: {size}": predicted.reshape(elevation.shape),
    }
    plot_maps(longitude, latitude, maps, image_path)
    print(f"Saved {image_path}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
