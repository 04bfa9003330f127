"""Draw docs/speed.svg from the tables of programs in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
DEVICES = {"CPU": "o", "CUDA": "s", "WGPU": "^"}


def main():
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\w+) \|" + r" [\d.]+ \| ([\d.]+)x \|" * 3, text, re.MULTILINE)
    names, *columns = zip(*reversed(rows))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed"})
    figure, axes = plt.subplots(figsize=(7, 8), layout="constrained")
    for (device, marker), ratios in zip(DEVICES.items(), columns):
        axes.scatter(list(map(float, ratios)), names, marker=marker, label=device, zorder=2)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="times as fast as the best eager peer (WGPU: as CuPy)")
    axes.set_xticks([0.25, 1, 4, 16, 64], ["0.25x", "1x", "4x", "16x", "64x"])
    axes.margins(y=0.02)
    axes.grid(color="0.9")
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
