"""array-api-compat, array-api-extra, einops, xarray and Matplotlib, given our arrays."""

import io

import array_api_compat as compat
import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import assert_matches, has_64_bits, normal, on_device, with_gaps


def test_array_api_compat(device):
    x = xp.ones((2, 3))
    assert compat.array_namespace(x, 1.0, None) is xp
    assert compat.is_array_api_obj(x)
    assert compat.is_writeable_array(x)
    assert not compat.is_lazy_array(x)
    assert (compat.device(x), compat.size(x)) == (device, 6)
    assert compat.to_device(x, "cpu").device == "cpu"


@pytest.mark.parametrize(
    "call",
    [
        "atleast_nd(x, ndim=4)",
        "cov(x)",
        "create_diagonal(x[0], offset=1)",
        "isclose(x, x + 1e-7)",
        "kron(x, x)",
        "nan_to_num(x / (x > 0))",
        "nunique(x.round())",
        "one_hot(x.argmax(1), 4)",
        "pad(x, 2, constant_values=1)",
        "setdiff1d(x[0].round(), x[1].round())",
        "sinc(x)",
        "apply_where(x > 0, x, lambda v: v * 2, fill_value=0)",
        "at(x)[x > 0].set(3)",
        "at(x)[x[:, 0].argsort()[:2], 1:].add(1)",
    ],
)
def test_array_api_extra(device, call):
    names = vars(pytest.importorskip("array_api_extra"))
    if call == "cov(x)" and not has_64_bits():
        pytest.skip("array-api-extra asks for float64")
    with np.errstate(all="ignore"):
        expected = eval(call, names | {"x": normal(3, 4)})
    assert_matches(eval(call, names | {"x": on_device(normal(3, 4))}), expected)


@pytest.fixture
def einops():
    return pytest.importorskip("einops.array_api")


def test_einops_agrees_with_numpy(device, einops):
    def program(x):
        packed, shapes = einops.pack([x, x[:, 0]], "b * w")
        return (
            einops.rearrange(x, "b (h p) w -> (w b) h p", p=2),
            einops.repeat(x, "b h w -> b (h 2) w c", c=2),
            [einops.reduce(x, "b (h 2) w -> w h", how) for how in ("mean", "max", "sum")],
            packed,
            einops.unpack(packed, shapes, "b * w"),
        )

    assert_matches(program(on_device(normal(2, 4, 3))), program(normal(2, 4, 3)))


def test_a_rearrangement_by_strides_copies_nothing(device, einops):
    x = on_device(normal(8, 64, 128))
    with xp.profile() as profile:
        y = einops.rearrange(x, "b (h p) w -> w (b h) 1 p", p=4)
        xp.block_until_ready(y)
    assert profile.kernels == 0
    assert np.shares_memory(x, y)


def test_a_reduction_over_several_axes_is_one_kernel(device, einops, compiled):
    x = on_device(normal(8, 16, 32))
    with xp.profile() as profile:
        xp.block_until_ready(einops.reduce(x * 2, "b (h 4) (w 4) -> b h w", "max"))
    assert profile.kernels == 1


XARRAY_CALLS = """
    (a - a.mean("t")) / a.std("t", ddof=1); np.exp(a) + a.T; a.where(a > 0).fillna(7); a.round(1)
    a.mean(skipna=False); a.sum("t", min_count=11); a.prod("x"); a.max("x"); a.var(); a.count("t")
    a.median("t"); a.quantile([0.2, 0.5], "t"); a.fillna(0).argmax("t"); a.cumsum("t"); a.clip(0, 1)
    a.cumsum("t", skipna=False); a.median("x", skipna=False); (a > 0).any("x"); a.astype("f2")
    a.rolling(t=3).mean(); a.rolling(t=4, center=True, min_periods=1).max(); a.rolling(t=3).std()
    a.rolling(t=3).construct("w"); a.coarsen(x=5).mean(); a.shift(t=2); a.pad(x=1, mode="edge")
    a.groupby("g").mean(); a.groupby("g") - a.groupby("g").max(); a.groupby("g").first()
    a.sel(t=[3, 1]); a.isel(t=slice(2, 9, 3), x=0); a.sortby("g"); a.reindex(t=[1, 99]); a.diff("t")
    xr.concat([a, a], "n"); a.stack(z=["x", "t"]); a.roll(x=1); a.expand_dims(n=2); a.copy()
    a.fillna(0).dot(a.fillna(1), dim="t"); a.weighted(abs(a.fillna(0))).mean("t"); a.isnull()
    a.differentiate("t"); a.integrate("t"); a.round().isin(np.float32([0, 1]))
    xr.zeros_like(a); xr.cross(a[0, :3].fillna(1), a[1, :3].fillna(2), dim="x")
"""


def labelled(data):
    xr = pytest.importorskip("xarray")
    coords = {"t": np.arange(12, dtype=np.int32), "g": ("t", list("abcabcabcaab"))}
    return xr.DataArray(data, dims=("t", "x"), coords=coords)


@pytest.mark.parametrize("line", XARRAY_CALLS.strip().splitlines(), ids=lambda s: s.split()[0])
def test_xarray_stays_on_the_device(device, line):
    if "rolling(t=3).mean" in line and not has_64_bits():
        pytest.skip("xarray counts a window's elements in float64")
    host, names = with_gaps(normal(12, 5)), {"np": np, "xr": pytest.importorskip("xarray")}
    for call in line.strip().split("; "):
        expected = eval(call, names | {"a": labelled(host)})
        found = eval(call, names | {"a": labelled(on_device(host))})
        assert found.dims == expected.dims, call
        assert_matches(found.data, expected.data, tolerance=1e-5)


def test_xarray_downloads_nothing(device):
    a = labelled(on_device(with_gaps(normal(12, 5))))
    with xp.profile() as profile:
        results = a.mean("t"), a.rolling(t=3).sum(), a.groupby("g").mean()
        xp.block_until_ready(*[each.data for each in results])
    assert not any(event.name == "download" for event in profile.events)


def test_xarray_prints_and_converts(device):
    a = labelled(on_device(normal(12, 5)))
    assert f"device='{device}'" in repr(a)
    np.testing.assert_array_equal(a.to_numpy(), normal(12, 5), strict=True)
    np.testing.assert_array_equal(a.to_pandas().to_numpy(), normal(12, 5), strict=True)


def test_matplotlib_draws_the_same_picture(device):
    figures = pytest.importorskip("matplotlib.figure")

    def picture(image):
        figure = figures.Figure(figsize=(3, 2), dpi=40)
        axes = figure.subplots(2, 3).ravel()
        axes[0].plot(image[0], image[1])
        axes[0].fill_between(image[0], image[1])
        axes[1].scatter(image[0], image[1], c=image[2], s=abs(image[3]))
        axes[2].imshow(image)
        axes[3].hist(image.ravel(), bins=5)
        axes[3].errorbar(image[0], image[1], abs(image[2]))
        axes[4].contourf(image)
        axes[5].pcolormesh(image)
        axes[5].bar(image[0], image[1])
        for each in axes:
            each.set_axis_off()
        figure.savefig(pixels := io.BytesIO(), format="rgba", backend="agg")
        return pixels.getvalue()

    assert picture(on_device(normal(6, 8))) == picture(normal(6, 8))
