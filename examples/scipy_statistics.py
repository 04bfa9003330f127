"""A thousand t-tests and some descriptive statistics, computed by SciPy on the fastest device.

Run it as `python examples/scipy_statistics.py [device]`.
"""

import os
import sys

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads this once, when it is first imported.

import numpy as np
from scipy import stats

import array_api_frame as xp


def summarise(control, treated):
    return {
        "p-value": stats.ttest_ind(control, treated, axis=1).pvalue,
        "skewness": stats.skew(treated, axis=1),
        "z-score": stats.zscore(treated, axis=1),
    }


def main(device):
    samples = np.random.default_rng(0).standard_normal((2, 1000, 500), np.float32)
    samples[1, :100] += 0.5  # The first hundred experiments have an effect.
    expected = summarise(*samples)

    # Under strict(), a silent copy of an array to the host would raise.
    with xp.default_device(device), xp.strict():
        results = summarise(*xp.asarray(samples))
        found = int(xp.count_nonzero(results["p-value"] < 0.05 / 1000))

    print(f"{found} of 1000 effects are significant after Bonferroni's correction")
    for name, result in results.items():
        error = np.abs(np.asarray(result) - expected[name]).max()
        print(f"{name}: shape {result.shape} on '{result.device}', {error:.1e} from NumPy's")
        assert error < 1e-4


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else xp.best_device())
