"""A scikit-learn pipeline, fitted and scored on the fastest device.

Run it as `python examples/sklearn_pipeline.py [device]`.
"""

import os
import sys

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads this once, when it is first imported.

import sklearn
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import array_api_frame as xp


def fit_and_score(features, labels):
    x_train, x_test, y_train, y_test = train_test_split(features, labels, random_state=0)
    model = make_pipeline(
        StandardScaler(), PCA(12, svd_solver="covariance_eigh"), LinearDiscriminantAnalysis()
    )
    return model.fit(x_train, y_train), model.score(x_test, y_test)


def main(device):
    features, labels = make_classification(20_000, 32, n_informative=8, random_state=0)
    features, labels = features.astype("float32"), labels.astype("int32")
    _, expected = fit_and_score(features, labels)

    with sklearn.config_context(array_api_dispatch=True), xp.default_device(device):
        model, accuracy = fit_and_score(xp.asarray(features), xp.asarray(labels))

    print(f"accuracy {accuracy:.3f} on '{model[-1].coef_.device}', {expected:.3f} with NumPy")
    assert abs(accuracy - expected) < 1e-3


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else xp.best_device())
