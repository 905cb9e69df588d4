"""Measures one job of scikit-learn, SciPy or xarray on the arrays of one library.

usage: clients.py LIBRARY workers=N JOB
"""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy

WARM_RUNS = 2
LEAST_RUNS = 7
NANOSECONDS = 700_000_000

Job = Callable[[], Any]
generator = numpy.random.default_rng(0)


def table(rows: int, columns: int) -> Any:
    """Columns that are correlated, and of unlike scales."""
    return generator.normal(size=(rows, columns)) @ generator.normal(size=(columns, columns))


def estimator(module: str, name: str, **settings: Any) -> Any:
    importlib.import_module("sklearn").set_config(array_api_dispatch=True)
    return getattr(importlib.import_module(f"sklearn.{module}"), name)(**settings)


def pca(xp: Any) -> Job:
    x = xp.asarray(table(100_000, 64))
    scaler = estimator("preprocessing", "StandardScaler")
    model = estimator("decomposition", "PCA", n_components=8, svd_solver="covariance_eigh")
    return lambda: model.fit_transform(scaler.fit_transform(x))


def lda(xp: Any) -> Job:
    classes = generator.integers(10, size=50_000)
    x, y = xp.asarray(table(50_000, 50) + classes[:, None]), xp.asarray(classes)
    model = estimator("discriminant_analysis", "LinearDiscriminantAnalysis")
    return lambda: model.fit(x, y).predict_proba(x)


def ridge(xp: Any) -> Job:
    rows = table(20_000, 100)
    x, y = xp.asarray(rows), xp.asarray(rows @ generator.normal(size=100))
    model = estimator("linear_model", "Ridge", solver="svd")
    return lambda: model.fit(x, y).predict(x)


def mixture(xp: Any) -> Job:
    x = xp.asarray(table(30_000, 8))
    settings = {"init_params": "random_from_data", "random_state": 0, "max_iter": 10, "tol": 0}
    model = estimator("mixture", "GaussianMixture", n_components=8, **settings)
    return lambda: model.fit(x).score_samples(x)


def filtering(xp: Any) -> Job:
    """The envelopes of 16 channels of sound, after a filter of 255 taps."""
    signal = importlib.import_module("scipy.signal")
    sound = xp.asarray(generator.normal(size=(16, 96_000)))
    taps = xp.asarray(signal.firwin(255, 0.2)[None])
    return lambda: xp.abs(signal.hilbert(signal.fftconvolve(sound, taps, "same", axes=-1)))


def moments(xp: Any) -> Job:
    stats = importlib.import_module("scipy.stats")
    x = xp.asarray(table(20_000, 100))
    return lambda: xp.stack([stats.skew(x), stats.kurtosis(x), stats.zscore(x)[0, :]])


def anomalies(xp: Any) -> Job:
    """A year of daily maps, standardised at each place and averaged by area."""
    labelled = importlib.import_module("xarray").DataArray
    maps = labelled(xp.asarray(generator.normal(size=(365, 90, 180))), dims=("day", "lat", "lon"))
    area = labelled(xp.asarray(numpy.cos(numpy.linspace(-1.5, 1.5, 90))), dims="lat")

    def job() -> Any:
        scores = (maps - maps.mean("day")) / maps.std("day")
        return (scores.where(scores > 0, 0) * area).mean(("lat", "lon")).data

    return job


JOBS = {job.__name__: job for job in (pca, lda, ridge, mixture, filtering, moments, anomalies)}


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[3] not in JOBS:
        sys.exit(__doc__)
    os.environ["SCIPY_ARRAY_API"] = "1"
    os.environ["TARRY_WORKERS"] = sys.argv[2].removeprefix("workers=")
    name = sys.argv[3]
    job = JOBS[name](importlib.import_module(sys.argv[1]))
    times: list[int] = []
    while len(times) < WARM_RUNS + LEAST_RUNS or sum(times[WARM_RUNS:]) < NANOSECONDS:
        start = time.perf_counter_ns()
        result = numpy.asarray(job())
        times.append(time.perf_counter_ns() - start)
    print(f"{name}/size {numpy.linalg.norm(result)} nat")
    print(f"{name} {statistics.median(times[WARM_RUNS:])} ns")


if __name__ == "__main__":
    main()
