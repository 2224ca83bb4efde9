"""Figures in three dimensions: functions and paths on the sphere, and fitted planes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.patches import Circle

from .._utils.arrays import Array
from .._utils.inputs import as_array, as_matrix
from ..diagnostics import rrc_quotient
from ..objectives.problem import Problem
from ..solver.result import Result
from .style import COLORS, FONT_SIZE, axes, colorbar, finish, literal

_MAX_POINTS = 6000


def sphere_path(
    problem: Problem, path: Any = None, *, angle: float = np.pi, ax: Axes | None = None
) -> Axes:
    """Map the cost on the sphere in R³, with a path over it.

    The map is azimuthal and equidistant: its centre is the path's end, the dashed circle is a
    quarter turn away, and the whole rim is the antipode.

    Parameters
    ----------
    problem
        A problem whose points have three entries.
    path
        An array of points, or a result solved with `record={"point": lambda x: x}`.
    angle
        How far from the centre the map reaches. If f(−x) = f(x), π/2 shows everything.
    """
    points = _path_points(path)
    centre = np.array([0.0, 0.0, 1.0]) if points is None else points[-1]
    view, ax = _SphereView(problem, centre, angle), axes(ax)
    colorbar(ax, view.paint(ax, problem.cost, cmap="cividis"), "cost")
    if angle > np.pi / 2:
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
    points, centre = _path_points(path), problem.manifold.check_point(minimizer, "minimizer")
    if points is not None and centre.size == 3:  # the path may lead to the minimizer's opposite
        centre = problem.align(centre, points[-1].reshape(centre.shape))
    view, ax = _SphereView(problem, centre.ravel(), angle), axes(ax)
    image = view.paint(ax, lambda x: rrc_quotient(problem, x, minimizer), cmap="RdBu")
    values = image.get_array()
    image.set_norm(TwoSlopeNorm(0.0, -(abs(values).max() or 1.0), abs(values).max() or 1.0))
    zero = -1e-9 * abs(values).max()  # rounding errors get no contour
    if values.min() < zero < values.max():
        ax.contour(view.x, view.y, values, [zero], colors="black", linestyles="-", linewidths=1.2)
    colorbar(ax, image, "RRC quotient")
    return view.finish(ax, points)


def plane(points: Any, fit: Any, *, ax: Any = None) -> Any:
    """Show a cloud in R³ with the plane and the inliers of a `fit_subspace` result, on 3-D axes."""
    names = list(getattr(points, "columns", "xyz"))
    points, basis = as_matrix(points, "points"), np.asarray(fit.basis)
    if basis.shape != (3, 2) or points.shape != (len(fit.inliers), 3):
        raise ValueError("plane needs the fit of a plane in R³, and the points that it was fit to.")
    ax, inliers = axes(ax, projection="3d"), np.asarray(fit.inliers, dtype=bool)
    shown = np.random.default_rng(0).random(len(points)) * len(points) < _MAX_POINTS
    size = 14 if len(points) < 1500 else 3
    if ax.name != "3d":
        raise ValueError('plane needs 3-D axes: subplots(subplot_kw={"projection": "3d"}).')
    look = {"s": size, "depthshade": False}
    ax.scatter(*points[shown & inliers].T, color=COLORS[0], label="inliers", **look)
    ax.scatter(*points[shown & ~inliers].T, color=COLORS[4], marker="x", label="outliers", **look)
    offset = np.asarray(fit.offset)
    spanning = points[inliers] if inliers.any() else points
    low, high = np.percentile((spanning - offset) @ basis, [1, 99], axis=0)
    corners = np.stack(np.meshgrid(*zip(low, high)), axis=-1) @ basis.T + offset
    ax.plot_surface(*np.moveaxis(corners, -1, 0), color=COLORS[5], alpha=0.25, shade=False)
    ax.set_zlabel(literal(names[2]), fontsize=FONT_SIZE)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_box_aspect(None, zoom=0.9)  # the layout engine does not see the labels of 3-D axes
    ax.locator_params(nbins=4)
    ax.view_init(*_glancing_view(np.cross(*basis.T)))
    return finish(
        ax, names[0], names[1], markerscale=(40 / size) ** 0.5, loc="upper center", ncols=2
    )


def _glancing_view(normal: Array) -> tuple[float, float]:
    """The elevation and azimuth, near the usual ones, that show the plane almost edge on."""
    views = np.array([(up, -60 + turn) for up in (15, 25) for turn in range(-90, 91, 5)])
    up, turn = np.radians(views.T)
    eyes = np.stack([np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up)], axis=1)
    along_an_axis = np.abs(np.sin(2 * turn)) < 0.5  # there the tick labels pile up
    penalty = np.abs(np.abs(eyes @ normal) - 0.2) + np.abs(views[:, 1] + 60) / 1e3 + along_an_axis
    return tuple(views[penalty.argmin()])


class _SphereView:
    """The azimuthal equidistant map: a point is drawn at its logarithm from the centre."""

    def __init__(self, problem: Problem, centre: Array, angle: float) -> None:
        self.shape = problem.manifold.shape
        if self.shape not in ((3,), (3, 1)) or problem.manifold.dim != 2:
            raise ValueError(f"Only the sphere in R³ can be drawn, not {problem.manifold}.")
        if not 0 < angle <= np.pi:
            raise ValueError(f"angle must be above 0 and at most π, got {angle}.")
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
        rim = 1.02 * self.angle
        ax.set(xlim=(-rim, rim), ylim=(-rim if path is None else -1.2 * rim, rim), aspect="equal")
        below = {"loc": "lower center", "ncols": 2, "frameon": False, "borderaxespad": 0.1}
        return finish(ax, "angle from the centre (radians)", grid=False, **below)


def _path_points(path: Any) -> Array | None:
    if path is None:
        return None
    points = as_array(path.history.path if isinstance(path, Result) else path, "path")
    if points.ndim < 2 or points[0].size != 3:
        raise ValueError(f"Only a list of points in R³ can be drawn, got shape {points.shape}.")
    return points.reshape(len(points), 3)
