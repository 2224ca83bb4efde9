"""Figures in three dimensions: functions and paths on the sphere, and fitted planes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.patches import Circle

from ..arrays import Array
from ..diagnostics import rrc_quotient
from ..inputs import as_array, as_matrix
from ..problem import Problem
from ..result import Result
from .style import COLORS, axes, colorbar, finish

_MAX_POINTS = 6000


def sphere_path(problem: Problem, path: Any = None, *, ax: Axes | None = None) -> Axes:
    """Map the cost on the sphere in R³, with a path over it.

    The map is azimuthal and equidistant: its centre is the path's end, the dashed circle is a
    quarter turn away, and the whole rim is the antipode.

    Parameters
    ----------
    problem
        A problem whose points have three entries.
    path
        An array of points, or a result solved with `record={"point": lambda x: x}`.
    """
    points = _path_points(path)
    centre = np.array([0.0, 0.0, 1.0]) if points is None else points[-1]
    ax, view = axes(ax), _SphereView(problem, centre, np.pi)
    colorbar(ax, view.paint(ax, problem.cost, cmap="cividis"), "cost")
    ax.add_patch(Circle((0, 0), np.pi / 2, fill=False, color="white", linestyle="--"))
    return view.finish(ax, points)


def quotient_map(
    problem: Problem,
    minimizer: Array,
    path: Any = None,
    *,
    angle: float = np.pi / 2,
    ax: Axes | None = None,
) -> Axes:
    """Map the RRC quotient on the sphere in R³, out to `angle` from the minimizer.

    Where it is negative (red, inside the black contour), the subgradient step leads away from
    the minimizer. `path` is as in `sphere_path`.
    """
    ax, view = axes(ax), _SphereView(problem, as_array(minimizer, "minimizer").ravel(), angle)
    image = view.paint(ax, lambda x: rrc_quotient(problem, x, minimizer), cmap="RdBu")
    values = image.get_array()
    image.set_norm(TwoSlopeNorm(0.0, -(abs(values).max() or 1.0), abs(values).max() or 1.0))
    if values.min() < 0 < values.max():
        ax.contour(view.x, view.y, values, levels=[0], colors="black", linewidths=1.2)
    colorbar(ax, image, "RRC quotient")
    return view.finish(ax, _path_points(path))


def plane(points: Any, fit: Any, *, ax: Any = None) -> Any:
    """Show a cloud in R³ with the plane and the inliers of a `fit_subspace` result, on 3-D axes."""
    points, basis = as_matrix(points, "points"), np.asarray(fit.basis)
    if basis.shape != (3, 2) or points.shape != (len(fit.inliers), 3):
        raise ValueError("plane needs the fit of a plane in R³, and the points that it was fit to.")
    ax, inliers = axes(ax, projection="3d"), np.asarray(fit.inliers, dtype=bool)
    shown = np.random.default_rng(0).permutation(len(points)) < _MAX_POINTS
    size = 14 if len(points) < 1500 else 3
    ax.scatter(*points[shown & inliers].T, s=size, color=COLORS[0], label="inliers")
    ax.scatter(*points[shown & ~inliers].T, s=size, color=COLORS[4], marker="x", label="outliers")
    offset = np.asarray(fit.offset)
    low, high = np.percentile((points[inliers] - offset) @ basis, [1, 99], axis=0)
    corners = np.stack(np.meshgrid(*zip(low, high)), axis=-1) @ basis.T + offset
    ax.plot_surface(*np.moveaxis(corners, -1, 0), color=COLORS[5], alpha=0.25, shade=False)
    ax.set_zlabel("z")
    ax.set_aspect("equal", adjustable="datalim")
    ax.locator_params(nbins=4)
    finish(ax, "x", "y").legend(markerscale=(40 / size) ** 0.5, loc="upper left")
    return ax


class _SphereView:
    """The azimuthal equidistant map: a point is drawn at its logarithm from the centre."""

    def __init__(self, problem: Problem, centre: Array, angle: float) -> None:
        self.shape = problem.manifold.shape
        if self.shape not in ((3,), (3, 1)) or problem.manifold.dim != 2:
            raise ValueError(f"Only the sphere in R³ can be drawn, not {problem.manifold}.")
        self.centre, self.angle = centre, angle
        self.frame = np.linalg.svd(centre[None])[2][1:]
        radius, turn = np.meshgrid(np.linspace(1e-3, 1, 45) * angle, np.linspace(0, 2 * np.pi, 145))
        self.x, self.y = radius * np.cos(turn), radius * np.sin(turn)
        heading = np.stack([np.cos(turn), np.sin(turn)], axis=-1) @ self.frame
        self.grid = np.cos(radius)[..., None] * centre + np.sin(radius)[..., None] * heading

    def paint(self, ax: Any, function: Callable[[Array], float], cmap: str) -> Any:
        values = [[function(point.reshape(self.shape)) for point in ray] for ray in self.grid]
        return ax.pcolormesh(self.x, self.y, np.array(values), shading="gouraud", cmap=cmap)

    def finish(self, ax: Any, path: Array | None) -> Any:
        if path is not None:
            flat = path @ self.frame.T
            sines = np.hypot(*flat.T)
            x, y = flat.T * np.arctan2(sines, path @ self.centre) / np.maximum(sines, 1e-300)
            outline = [patheffects.withStroke(linewidth=3.6, foreground="black")]
            ax.plot(x, y, ".-", color="white", linewidth=1.8, path_effects=outline)
            ax.plot(x[0], y[0], "o", color=COLORS[4], mec="black", ms=11, label="start")
            ax.plot(x[-1], y[-1], "*", color="white", mec="black", ms=17, label="end")
        limits = (-1.02 * self.angle, 1.02 * self.angle)
        ax.set(xlim=limits, ylim=limits, aspect="equal")
        return finish(ax, "angle from the centre (radians)", grid=False)


def _path_points(path: Any) -> Array | None:
    if path is None:
        return None
    points = as_array(path.history.path if isinstance(path, Result) else path, "path")
    return points.reshape(len(points), -1)
