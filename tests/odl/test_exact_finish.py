import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import dpcp
from manifoldkit.problems.dpcp.representation import Representation
from manifoldkit.problems.dpcp.residuals import SubspaceResiduals
from manifoldkit.problems.exact_finish import ExactFinish, SumOfNorms


class Distances(SumOfNorms):
    residual_scale = 0.3

    def __init__(self, X, columns, by_normals):
        dim = X.shape[1] - columns if by_normals else columns
        self.X, self.form = X, Representation(X.shape[1], dim, by_normals)
        manifold = mk.Grassmann(X.shape[1], columns)
        super().__init__(manifold, lambda F: mk.atoms.l21(X @ F if by_normals else X - X @ F @ F.T))

    def residuals(self, point):
        return SubspaceResiduals(self.X, point, self.form)


@pytest.mark.parametrize(("codim", "by_normals"), [(1, True), (3, True), (8, False)])
def test_a_few_subgradient_steps_end_at_the_exact_subspace(codim, by_normals):
    planted = dpcp.random_instance(10, codim, 100, 0.5, rng=0)
    truth = planted.normals if by_normals else planted.basis
    problem = Distances(planted.X, truth.shape[1], by_normals)
    start = problem.manifold.nearest(truth + 0.05)
    result = mk.solve(problem, ExactFinish([mk.RSGM(mk.Geometric(0.25, 0.75))]), start)
    assert result.converged
    assert result.n_iter <= 20
    assert problem.distance(result.point, truth) < 1e-12
    assert problem.certify(truth).converged
    assert problem.certify(start) is None


@pytest.mark.parametrize("by_normals", [True, False])
@pytest.mark.parametrize(("n_outliers", "stationary"), [(9, True), (11, False)])
def test_the_certificate_finds_the_balance_of_inliers_and_outliers(
    n_outliers, stationary, by_normals
):
    """Tilting the plane z = 0 by t costs 10·t at the inliers, and gains t at each outlier."""
    X = np.repeat([[1.0, 0, 0], [0, 1, 0], [1, 0, 1]], [10, 10, n_outliers], axis=0)
    frame = np.eye(3)[:, 2:] if by_normals else np.eye(3)[:, :2]
    assert bool(Distances(X, frame.shape[1], by_normals).certify(frame)) is stationary
