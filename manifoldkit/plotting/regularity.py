"""Figures of the regularity condition and of the theorem that rests on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator

from .style import COLORS, FONT_SIZE, axes, cell_edges, finish, literal, next_line


def alpha_profile(profile: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot α against the radius, from `diagnostics.rrc_profile`. Refuted radii are crossed."""
    ax = axes(ax)
    name, style = "α (upper estimate)" if label is None else literal(label), next_line(ax)
    ax.plot(profile.radii, profile.alphas, marker="o", label=name, **style)
    if np.any(profile.at_radius - profile.alphas > 0.05 * np.abs(profile.at_radius).max()):
        name = "least quotient at distance ε" if label is None else f"{name}, at distance ε"
        ax.plot(profile.radii, profile.at_radius, ":", color=style["color"], lw=2, label=name)
    if profile.refuted.any():
        known = "refuted" in ax.get_legend_handles_labels()[1]
        radii, alphas = profile.radii[profile.refuted], profile.alphas[profile.refuted]
        ax.plot(radii, alphas, "kx", ms=11, mew=2, label=None if known else "refuted")
    ax.axhline(0, color="black", linewidth=1)
    ax.set_xscale("log")
    return finish(ax, "radius ε", "α")


def schedule_plane(region: Any, bound: Any = None, *, ax: Axes | None = None) -> Axes:
    """Show the (μ₀, β) that really converge, with those that the theorem allows hatched on top.

    `region` comes from `diagnostics.convergence_region`, and `bound` from `rate_bound`.
    """
    ax = axes(ax)
    shades = {"converges": COLORS[5], "does not": "#F2F2F2"}
    ax.pcolormesh(
        cell_edges(region.mu0, log=True),
        np.maximum(1 - cell_edges(1 - region.beta, log=True), region.beta[0] / 2),
        region.converged,
        cmap=ListedColormap([shades["does not"], shades["converges"]]),
        vmin=0,
        vmax=1,
    )
    ax.set_xscale("log")
    ax.set_yscale("logit")
    ax.autoscale(False)
    handles = [Patch(facecolor=shade, edgecolor="grey", label=n) for n, shade in shades.items()]
    if bound is not None:
        mu0 = np.geomspace(min(ax.get_xlim()[0], bound.max_mu0), bound.max_mu0, 100)
        look: Any = {"facecolor": "none", "edgecolor": "black", "hatch": "//", "linewidth": 1.8}
        ax.fill_between(mu0, [bound.min_beta(mu) for mu in mu0], 1 - 1e-12, **look)
        handles.append(Patch(label="the theorem's region", **look))
    ax.yaxis.set_major_locator(FixedLocator([0.01, 0.1, 0.3, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999]))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_yticks([], minor=True)
    finish(ax, "μ₀", "β", grid=False).legend(
        handles=handles, fontsize=FONT_SIZE - 2, loc="lower left"
    )
    return ax
