"""Derivatives of sampled functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from array_api_frame._base.arguments import choice, distinct_axes
from array_api_frame._base.dtypes import real_of
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast
from array_api_frame._core.transfer import as_array, join
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._standard.creation import empty_like, full
from array_api_frame._standard.manipulation import moveaxis
from array_api_frame._standard.searching import where
from array_api_frame._standard.statistics import Axes, floating_dtype

__all__ = ["gradient"]


def _gaps(f: Array, spacing: Any) -> Array:
    """Return the distances between neighbouring samples along the last axis."""
    length, dtype = f.shape[-1], real_of(f.dtype)
    if not np.ndim(spacing):
        return full(length - 1, spacing, dtype=dtype, device=f.device)
    places = as_array(spacing, "gradient")
    if places.shape != (length,):
        raise ValueError(f"gradient: coordinates of shape {places.shape} for an axis of {length}")
    places = cast(places, floating_dtype(places))
    return join(cast(places[1:] - places[:-1], dtype), runtime_of_array(f), "gradient")


def _derivative(samples: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    """Differentiate the parabola through each sample and its neighbours."""
    derivative = empty_like(samples)
    f, result = moveaxis(samples, axis, -1), moveaxis(derivative, axis, -1)
    if f.shape[-1] <= edge_order:
        raise ValueError(f"gradient: an axis of {f.shape[-1]} is too short for order {edge_order}")
    gaps = _gaps(f, spacing)
    slopes = (f[..., 1:] - f[..., :-1]) / gaps
    before, after = gaps[:-1], gaps[1:]
    inside = (f[..., 2:] - f[..., :-2]) / (before + after)
    if np.ndim(spacing):
        # On an even grid the middle sample has no weight, and must not pass a NaN on.
        uneven = (slopes[..., :-1] * after + slopes[..., 1:] * before) / (before + after)
        inside = where((before == after).all(), inside, uneven)
    result[..., 1:-1] = inside
    for end, inner in ((0, 1), (-1, -2)):
        slope = slopes[..., end]
        if edge_order == 2:
            slope = slope + (slope - slopes[..., inner]) * gaps[end] / (gaps[end] + gaps[inner])
        result[..., end] = slope
    return derivative


def gradient(
    f: Array, *varargs: Any, axis: Axes = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
    """Estimate the derivative along each axis by central differences, one-sided at the ends.

    `varargs` is one spacing for all axes, or a spacing or a vector of coordinates for each.
    """
    f = as_array(f, "gradient")
    f, axes = cast(f, floating_dtype(f)), distinct_axes(axis, f.ndim, "gradient")
    choice(edge_order, (1, 2), "edge_order", "gradient")
    if len(varargs) <= 1 and not any(map(np.ndim, varargs)):
        varargs = (varargs or (1,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError(f"gradient: {len(varargs)} spacings do not match {len(axes)} axes")
    results = [_derivative(f, each, spacing, edge_order) for each, spacing in zip(axes, varargs)]
    return results[0] if len(results) == 1 else tuple(results)
