import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifoldkit.estimators import OrthogonalDictionaryLearning, RobustImputer, RobustSubspace
from manifoldkit.problems import dpcp, odl

ESTIMATORS = [RobustSubspace, OrthogonalDictionaryLearning, RobustImputer]


def low_rank_table(seed=0):
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 25))
    return clean, np.where(rng.random(clean.shape) < 0.2, np.nan, clean)


# These checks fit pure noise, on which a fit may rightly say that it found nothing.
@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")
@parametrize_with_checks([kind() for kind in ESTIMATORS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_subspace():
    planted = dpcp.random_instance(n_features=8, codim=3, outlier_ratio=0.5, rng=0)
    model, inliers = RobustSubspace(random_state=0).fit(planted.X[::2]), planted.X[planted.inliers]
    assert model.n_components_ == 5
    assert np.array_equal(model.predict(planted.X) == 1, planted.inliers)
    assert model.inverse_transform(model.transform(inliers)) == pytest.approx(inliers, abs=1e-9)
    assert (
        model.score_samples(inliers).min() > model.score_samples(planted.X[~planted.inliers]).max()
    )


def test_dictionary():
    planted = odl.random_instance(n_features=8, n_samples=600, rng=0)
    model = OrthogonalDictionaryLearning(random_state=np.random.RandomState(0)).fit(planted.Y[:400])
    assert planted.error(model.components_.T) < 1e-9
    assert np.count_nonzero(model.transform(planted.Y)) == np.count_nonzero(planted.codes)
    assert model.inverse_transform(model.transform(planted.Y)) == pytest.approx(planted.Y, abs=1e-8)


def test_imputer_fills_new_rows_and_can_repair_them():
    clean, gappy = low_rank_table()
    gappy[-1, 0] = 1e3
    model = RobustImputer().fit(gappy[:150])
    assert model.transform(gappy)[:-1] == pytest.approx(clean[:-1], abs=1e-7)
    assert model.transform(gappy)[-1, 0] == 1e3
    assert model.set_params(keep_observed=False).transform(gappy) == pytest.approx(clean, abs=1e-7)


def test_imputer_takes_masks_and_sparse_arrays():
    clean, gappy = low_rank_table()
    seen = ~np.isnan(gappy)
    for form in (
        np.ma.masked_array(np.nan_to_num(gappy), ~seen),
        sp.coo_array((clean[seen], seen.nonzero())),
    ):
        assert RobustImputer(2).fit_transform(form) == pytest.approx(clean, abs=1e-7)


@pytest.mark.filterwarnings("ignore:.*no sparser than Gaussian")  # the table is Gaussian
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_frames_set_output_and_pickle(kind):
    frame = pd.DataFrame(low_rank_table()[0]).rename(
        index=lambda i: f"r{i}", columns=lambda j: f"c{j}"
    )
    model = kind(random_state=0).set_output(transform="pandas").fit(frame)
    output = pickle.loads(pickle.dumps(model)).transform(frame)
    pd.testing.assert_frame_equal(output, model.transform(frame))
    assert output.index.equals(frame.index)
    assert list(output) == list(model.get_feature_names_out())
    with pytest.raises(ValueError, match="Column 'town'"):
        kind().fit(frame.assign(town="Ely"))


@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")  # at the rank that is too low
def test_grid_searches_find_the_rank():
    clean, gappy = low_rank_table()
    pipeline = make_pipeline(RobustImputer(), RobustSubspace(random_state=0), LinearRegression())
    search = GridSearchCV(pipeline, {"robustsubspace__n_components": [1, 2]}, cv=KFold(2))
    assert search.fit(gappy, clean[:, 0]).best_score_ == pytest.approx(1)
    assert (
        GridSearchCV(RobustImputer(), {"rank": [1, 2]}, cv=2).fit(gappy).best_params_["rank"] == 2
    )


def test_a_grid_search_over_the_dictionarys_sparsity():
    planted = odl.random_instance(n_features=6, n_samples=600, rng=0)
    pipeline = make_pipeline(OrthogonalDictionaryLearning(random_state=0), LinearRegression())
    search = GridSearchCV(pipeline, {"orthogonaldictionarylearning__n_nonzero": [1, 6]}, cv=2)
    assert search.fit(planted.Y, planted.codes[:, 0]).best_score_ == pytest.approx(1)
