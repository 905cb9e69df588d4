"""scikit-learn, SciPy and xarray give on Tarry's arrays what they give on NumPy's."""

import numpy as np
import pytest
import sklearn
import tarry
import xarray as xr
from scipy import fft, integrate, linalg, signal, special, stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, RidgeCV
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, PolynomialFeatures, StandardScaler

generator = np.random.default_rng(0)
CLASSES = generator.integers(3, size=120)
ROWS = generator.normal(size=(120, 6)) * [1, 2, 3, 4, 5, 6] + CLASSES[:, None]
TARGETS = ROWS @ generator.normal(size=6) + generator.normal(size=120)
SOUND = generator.normal(size=(3, 211))
TAPS = generator.normal(size=(1, 17))
MAPS = np.where(generator.random((12, 4, 5)) < 0.1, np.nan, generator.normal(size=(12, 4, 5)))
TOLERANCES = {"float32": 2e-3, "float64": 1e-7}


def cases(**named):
    return pytest.mark.parametrize("compute", named.values(), ids=named)


def check(compute, *arrays, dtype="float64"):
    """The result has to be Tarry's too, so that a client that falls back on NumPy shows."""
    arrays = [each.astype(dtype) if each.dtype.kind == "f" else each for each in arrays]
    expected = compute(*(each.copy() for each in arrays))
    found = compute(*map(tarry.asarray, arrays))
    assert isinstance(found, tarry.Array)
    assert found.dtype == expected.dtype
    tolerance = TOLERANCES[dtype]
    np.testing.assert_allclose(np.asarray(found), expected, tolerance, tolerance, strict=True)


def mixture():
    return GaussianMixture(2, init_params="random", random_state=0)


@pytest.mark.parametrize("dtype", TOLERANCES)
@cases(
    pca=lambda x, y, c: PCA(3, svd_solver="full").fit_transform(x),
    pca_by_covariance=lambda x, y, c: PCA(3, svd_solver="covariance_eigh").fit_transform(x),
    pca_randomized=lambda x, y, c: PCA(
        3, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0
    ).fit_transform(x),
    pca_likelihood=lambda x, y, c: PCA(3, svd_solver="full").fit(x).score_samples(x),
    lda=lambda x, y, c: LinearDiscriminantAnalysis().fit(x, c).predict_proba(x),
    lda_classes=lambda x, y, c: LinearDiscriminantAnalysis().fit(x, c).predict(x),
    ridge=lambda x, y, c: Ridge(solver="svd").fit(x, y).predict(x),
    ridge_validated=lambda x, y, c: RidgeCV().fit(x, y).predict(x),
    ridge_classes=lambda x, y, c: RidgeClassifier(solver="svd").fit(x, c).predict(x),
    logistic=lambda x, y, c: LogisticRegression(tol=1e-9).fit(x / 8, c).predict_proba(x / 8),
    bayes=lambda x, y, c: GaussianNB().fit(x, c).predict_proba(x),
    mixture=lambda x, y, c: mixture().fit(x).score_samples(x),
    pipeline=lambda x, y, c: make_pipeline(
        StandardScaler(), PolynomialFeatures(), MinMaxScaler(), Normalizer()
    ).fit_transform(x),
    folds=lambda x, y, c: cross_val_predict(Ridge(solver="svd"), x, y, cv=3),
    kernel=lambda x, y, c: metrics.pairwise.rbf_kernel(x, gamma=0.01),
)
def test_scikit_learn(compute, dtype):
    with sklearn.config_context(array_api_dispatch=True):
        check(compute, ROWS, TARGETS, CLASSES, dtype=dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@cases(
    fft=lambda x, taps: fft.fft(x),
    fftn=lambda x, taps: fft.irfftn(fft.rfftn(x), x.shape),
    fftconvolve=lambda x, taps: signal.fftconvolve(x, taps, axes=-1),
    oaconvolve=lambda x, taps: signal.oaconvolve(x, taps, "same", axes=-1),
    correlate=lambda x, taps: signal.correlate(x, taps, method="fft"),
    hilbert=lambda x, taps: signal.hilbert(x),
    envelope=lambda x, taps: signal.envelope(x),
    resample=lambda x, taps: signal.resample(x, 100, axis=-1),
    freqz=lambda x, taps: signal.freqz(taps[0, :], worN=64)[1],
    softmax=lambda x, taps: special.softmax(x, axis=-1),
    logsumexp=lambda x, taps: special.logsumexp(x, axis=-1),
    trapezoid=lambda x, taps: integrate.cumulative_trapezoid(x),
    zscore=lambda x, taps: stats.zscore(x, axis=-1),
    kurtosis=lambda x, taps: stats.kurtosis(x, axis=-1),
    t_test=lambda x, taps: stats.ttest_1samp(x, 0.0, axis=-1).pvalue,
    quantile=lambda x, taps: stats.quantile(x, 0.3, axis=-1),
    procrustes=lambda x, taps: linalg.orthogonal_procrustes(x.mT, x.mT**3)[0],
)
def test_scipy(compute, dtype):
    check(compute, SOUND, TAPS, dtype=dtype)


@cases(
    anomalies=lambda a: (a - a.mean("month")) / a.std("month"),
    extremes=lambda a: a.max("lat") - a.min("lon"),
    where=lambda a: a.where(a > 0, 0).sum(("lat", "lon")),
    selection=lambda a: a.sel(month=[3, 5]).isel(lat=slice(1, 3)).transpose("lon", ...),
    concat=lambda a: xr.concat([a, a * 2], "run").fillna(0).cumsum("month", skipna=False),
    stack=lambda a: a.stack(place=("lat", "lon")).count("place"),
    shift=lambda a: a.diff("month").roll(lon=1).clip(-1, 1),
    groups=lambda a: a.groupby(a.month % 3).mean(),
    weighted=lambda a: a.weighted(a.isel(month=0, drop=True).fillna(1) ** 2).sum("lat"),
    dot=lambda a: xr.dot(a.fillna(0), a.fillna(1), dim="month"),
)
def test_xarray(compute):
    def labelled(maps):
        return compute(xr.DataArray(maps, {"month": range(12)}, ("month", "lat", "lon"))).data

    check(labelled, MAPS)
