"""Draws the ratios of a run as bars, each with its target."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
from matplotlib.patches import Patch

MET, MISSED = "#2a7f9e", "#d9822b"


def draw(ratios: Mapping[str, tuple[float, float]], path: str) -> None:
    """`ratios` has each workload's ratio and target."""
    names, (values, targets) = list(ratios), zip(*ratios.values(), strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sampan"})
    figure, axes = plt.subplots(figsize=(7.5, 1.2 + 0.3 * len(names)), layout="constrained")
    axes.barh(names, values, 0.65, color=[MET if value >= target else MISSED for value, target in ratios.values()])
    marks = axes.scatter(targets, names, 200, "black", marker="|", label="target", zorder=3)
    for name, (value, target) in ratios.items():
        axes.annotate(f"{value:.2f}", (max(value, target), name), (5, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="gray", linewidth=0.8, linestyle=":")
    axes.set_xlabel("the fastest peer's time over Sampan's; below 1, Sampan is slower")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=MET, label="met"), Patch(color=MISSED, label="missed"), marks]
    figure.legend(handles=keys, loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})
