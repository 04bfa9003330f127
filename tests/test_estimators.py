"""scikit-learn's estimators that have no array API path take our arrays as they take PyTorch's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import array_api_frame as xp

sklearn = pytest.importorskip("sklearn")
from sklearn.cluster import KMeans  # noqa: E402
from sklearn.ensemble import RandomForestClassifier  # noqa: E402

FEATURES = np.random.default_rng(0).random((60, 4), np.float32)
LABELS = (FEATURES[:, 0] > 0.5).astype(np.int32)


@pytest.fixture(params=[KMeans(3, n_init=1), RandomForestClassifier(3)], ids=["kmeans", "forest"])
def estimator(request):
    return sklearn.clone(request.param).set_params(random_state=0)


def predictions(estimator, convert):
    features, labels = convert(FEATURES.copy()), convert(LABELS.copy())
    predicted = sklearn.clone(estimator).fit(features, labels).predict(features)
    assert_array_equal(np.asarray(features), FEATURES)
    return predicted


def test_without_dispatch_they_work_on_the_host(device, estimator):
    predicted = predictions(estimator, xp.asarray)
    assert type(predicted) is np.ndarray
    assert_array_equal(predicted, predictions(estimator, np.asarray))


def test_with_dispatch_they_are_right_or_refuse_pytorch_too(device, estimator, monkeypatch):
    expected = predictions(estimator, np.asarray)
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with sklearn.config_context(array_api_dispatch=True):
        try:
            predicted = predictions(estimator, xp.asarray)
        except (TypeError, ValueError):
            torch = pytest.importorskip("torch")
            with pytest.raises((TypeError, ValueError)):
                predictions(estimator, torch.asarray)
        else:
            assert_array_equal(np.asarray(predicted), expected)
