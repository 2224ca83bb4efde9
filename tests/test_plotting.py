"""Every figure shows the numbers that it was given, and can be rendered."""

from dataclasses import replace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm

import manifoldkit as mk
from manifoldkit import diagnostics, plotting
from manifoldkit.problems import dpcp

matplotlib.use("Agg")
POLE = np.array([1.0, 0.0, 0.0])
START = np.array([np.cos(0.4), np.sin(0.4), 0.0])
PROBLEM = mk.Problem(
    mk.Sphere(3),
    lambda b: np.abs(b) @ [0, 1, 2],
    lambda b: np.sign(b) * [0, 1, 2],
    symmetry=mk.symmetries.sign,
)


@pytest.fixture(autouse=True)
def render_and_close():
    settings = dict(plt.rcParams)
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
    finally:
        plt.close("all")
    assert {**plt.rcParams, "backend": None} == {**settings, "backend": None}


@pytest.fixture(scope="module")
def run():
    record = {"point": lambda x: x, "error": lambda x: PROBLEM.distance(x, POLE)}
    return mk.solve(PROBLEM, mk.RSGM(mk.Geometric(0.1, 0.9)), START, record=record)


def summary(xs, ys, rate=lambda x, y: 0.5):
    return [
        {"x": x, "y": y, "success_rate": rate(x, y), "low": 0.0, "high": 1.0}
        for x in xs
        for y in ys
    ]


def test_convergence_draws_the_error_and_the_bound(run):
    ax = plotting.subplots()[1]
    assert plotting.convergence(run, bound=lambda k: 0.95**k, ax=ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), run.history["error"])
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), 0.95 ** np.arange(run.n_iter + 1))
    assert ax.get_yscale() == "log"


@pytest.mark.parametrize("x", ["seconds", "evaluations"])
def test_convergence_against_the_work_done(run, x):
    history = mk.History(cost=np.array([3.0, 2, 1]), seconds=[0, 0.1, 0.4], evaluations=[1, 5, 6])
    ax = plotting.convergence(replace(run, history=history), "cost", x=x)
    np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [history[x], [3, 2, 1]])
    assert ax.get_xlabel() == x


def test_a_constrained_run_falls_though_it_passes_below_its_minimum():
    result = mk.solve(
        mk.Problem(mk.Sphere(3), np.sum, constraints=[mk.Nonnegative(lambda x: x)]), x0=-START
    )
    assert result.history["cost"].min() < result.cost - 0.1
    (line,) = plotting.convergence(result).lines
    assert np.nanmin(line.get_ydata()[-3:]) < 1e-6


def test_a_hopping_run_is_drawn_under_its_upper_edge(run):
    hopping = replace(run, history=mk.History(cost=np.tile([3.0, 1.0], 200)))
    raw, edge = plotting.convergence(hopping, "cost").lines
    np.testing.assert_array_equal(raw.get_ydata(), hopping.history["cost"])
    np.testing.assert_array_equal(edge.get_ydata(), 3.0)


def test_a_steep_bound_does_not_flatten_the_run(run):
    assert plotting.convergence(run, bound=lambda k: 0.1**k).get_ylim()[0] > 1e-25


def test_negative_costs_stay_visible(run):
    shifted = replace(run, history=mk.History(cost=run.history["cost"] - 5))
    assert plotting.convergence(shifted, "cost").get_yscale() == "linear"
    assert plotting.convergence(shifted).lines[0].get_ydata()[0] == pytest.approx(np.sin(0.4))


def test_series_differ_in_colour_and_dashes_across_calls(run):
    ax = plotting.convergence({"a": run, "b": run})
    plotting.convergence(run, label="c", bound=lambda k: 1.0, ax=ax)
    lines = ax.get_legend_handles_labels()[0]
    assert len({line.get_color() for line in lines}) == 4
    assert len({line.get_linestyle() for line in lines}) == 4


@pytest.mark.parametrize("name", [r"$\nonsense{$", "_hidden", "from $5 to $6"])
def test_names_stay_text(run, name):
    rows = summary([name, "other"], [name])
    for ax in plotting.convergence({name: run}), plotting.success_curve(rows, "x", by="y"):
        (text,) = ax.get_legend().get_texts()
        assert text.get_text().replace(r"\$", "$").lstrip("\u200b") == name
    plotting.phase_diagram(rows, "x", "y")


def test_success_curve_sorts_and_keeps_every_point_in_view():
    rows = summary([100, 1, 10], ["a", "b"], lambda x, y: 1 / x)
    ax = plotting.success_curve(rows, "x", by="y", failure=True)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[1, 0], [10, 0.9], [100, 0.99]])
    assert ax.get_xscale() == "log"
    assert 0.5 < ax.get_xlim()[0] < 1 < 100 < ax.get_xlim()[1] < 200
    assert ax.get_legend().get_title().get_text() == "y"


def test_settings_that_print_alike_or_are_lists_stay_apart():
    costs = [lambda x: x, lambda x: -x]
    rows = summary([[1, 2], [3, 4]], costs, lambda x, y: 0.5 + y(x[0]) / 10)
    ax = plotting.success_curve(rows, "x", by="y")
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], [[0.6, 0.8], [0.4, 0.2]])
    assert ax.get_legend_handles_labels()[1] == ["<lambda> (1)", "<lambda> (2)"]
    cells = plotting.phase_diagram(rows, "x", "y").collections[0].get_array()
    np.testing.assert_allclose(cells, [[0.6, 0.8], [0.4, 0.2]])


def test_phase_diagram_puts_each_rate_in_its_cell():
    rows = summary([0.3, 0.1, 0.2], [1, 4, 16], lambda x, y: x * y / 5)
    ax = plotting.phase_diagram(rows[:-1], "x", "y")
    expected = np.outer([1, 4, 16], [0.1, 0.2, 0.3]) / 5
    expected[2, 1] = np.nan
    np.testing.assert_allclose(ax.collections[0].get_array().filled(np.nan), expected)
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    np.testing.assert_allclose([*ax.get_xlim(), *ax.get_ylim()], [0.05, 0.35, 0.5, 32])


def test_phase_diagram_of_one_row_of_errors():
    rows = [{"x": x, "y": 3, "error": 10.0**-x} for x in (1, 5, 9)]
    mesh = plotting.phase_diagram(rows, "x", "y", "error").collections[0]
    assert isinstance(mesh.norm, LogNorm)
    assert np.ptp(mesh.get_coordinates()[..., 1]) > 0


def test_sphere_path_keeps_angles_from_the_centre(run):
    ax = plotting.sphere_path(PROBLEM, run, angle=1.0)
    radii = np.hypot(*ax.lines[0].get_data())
    np.testing.assert_allclose(radii, 2 * np.arcsin(run.history["error"] / 2), atol=1e-9)
    assert ax.collections[0].get_array().max() == pytest.approx(5**0.5 * np.sin(1), rel=1e-3)


def test_quotient_map_follows_the_path_to_either_sign(run):
    ax = plotting.quotient_map(PROBLEM, -POLE, run, angle=0.5)
    assert np.hypot(*ax.lines[0].get_data())[-1] < 1e-9
    assert ax.collections[0].get_array().min() == pytest.approx(0.85, abs=0.06)


def test_plane_shows_inliers_apart_and_names_the_columns():
    planted = dpcp.random_instance(3, 1, 60, 0.4, rng=0)
    table = pd.DataFrame(planted.X, columns=["$a", "b$", "$c_$"])
    ax = plotting.plane(table, dpcp.fit_subspace(table, 1, rng=0))
    assert [len(dots.get_offsets()) for dots in ax.collections[:2]] == [60, 40]
    assert ax.get_zlabel() == r"\$c_\$"


def test_atoms_are_laid_out_row_by_row():
    dictionary = np.random.default_rng(0).standard_normal((6, 5))
    mosaic = plotting.atoms(dictionary, (2, 3)).images[0].get_array()
    fourth = dictionary[:, 3] / np.abs(dictionary[:, 3]).max()
    np.testing.assert_allclose(mosaic[3:, :3].ravel(), fourth)


def test_video_shows_the_difference_but_not_rounding():
    background = np.arange(12.0).reshape(3, 4)
    frame = background + 1e-14
    assert plotting.video(frame, background)[2].images[0].get_clim()[1] > 1
    frame[0, 0], frame[1, 1] = np.nan, 0
    foreground = plotting.video(frame, background)[2].images[0].get_array()
    assert foreground[1, 1] == 5
    assert foreground.mask[0, 0]


def test_a_wild_background_does_not_darken_the_frame():
    panels = plotting.video(np.eye(3), np.diag([1, 1, 1e6]))
    assert [panel.images[0].get_clim() for panel in panels] == [(0, 1)] * 3


def test_alpha_profile_and_schedule_plane():
    profile = diagnostics.rrc_profile(PROBLEM, POLE, [0.1, 0.5], rng=0, effort=0.5)
    np.testing.assert_array_equal(
        plotting.alpha_profile(profile).lines[0].get_ydata(), profile.alphas
    )
    region = diagnostics.convergence_region(PROBLEM, POLE, START, [1e-3, 0.1], [0.1, 0.9])
    ax = plotting.schedule_plane(region, diagnostics.rate_bound(0.9, 2.3, 0.4))
    np.testing.assert_array_equal(ax.collections[0].get_array(), [[0, 0], [0, 1]])
    assert 0 < ax.get_ylim()[0] < 0.1 < 0.9 < ax.get_ylim()[1] < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: plotting.convergence([run]), "dict of them"),
        (lambda run: plotting.convergence(run, "angle"), "record="),
        (lambda run: plotting.success_curve(summary([1], [1, 2]), "x"), "by="),
        (lambda run: plotting.convergence(run, x="time"), '"seconds" or'),
        (lambda run: plotting.convergence(run, x="seconds", bound=abs), "of the iteration"),
        (lambda run: plotting.success_curve([], "x"), "summary"),
        (lambda run: plotting.phase_diagram(summary([1], [1]), "x", "z"), "no 'z'"),
        (lambda run: plotting.phase_diagram(summary([1, 1], [1]), "x", "y"), "one row for each"),
        (lambda run: plotting.sphere_path(mk.Problem(mk.Sphere(4), sum)), "R³"),
        (lambda run: plotting.sphere_path(PROBLEM, np.ones((5, 4))), "R³"),
        (lambda run: plotting.atoms(np.eye(6)), "shape="),
        (lambda run: plotting.video(np.eye(2), np.eye(3)), "differ"),
        (lambda run: plotting.video(np.eye(2), np.eye(2), ax=plt.gca()), "three axes"),
    ],
)
def test_bad_input_says_what_to_do(run, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(run)
