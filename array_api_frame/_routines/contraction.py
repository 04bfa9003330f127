"""Contracts two tensors whose axes carry labels."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from math import prod
from typing import NamedTuple

from array_api_frame._base import dtypes
from array_api_frame._base.layout import Shape
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast
from array_api_frame._core.wrapping import layout_of, runtime_of_array
from array_api_frame._routines.products import can_fuse, multiply_stacks, sum_of_products


class Tensor(NamedTuple):
    """Labels are distinct, and a label has one length wherever it appears."""

    array: Array
    labels: Sequence[Hashable]

    @staticmethod
    def squeezed(array: Array, labels: Sequence[Hashable]) -> Tensor:
        """Drop the axes of length 1, which are the ones that broadcast."""
        if 1 not in array.shape:
            return Tensor(array, labels)
        kept = {label: length for label, length in zip(labels, array.shape) if length != 1}
        return Tensor(views.reshape(array, tuple(kept.values())), list(kept))

    def arranged(self, labels: Sequence[Hashable], shape: Shape) -> Array:
        """Put the axes in the order of `labels`, which may name others too, and reshape."""
        array = self.array
        order = [self.labels.index(label) for label in labels if label in self.labels]
        if order != sorted(order):
            array = views.permute(array, order)
        return array if array.shape == shape else views.reshape(array, shape)

    def slowest_first(self) -> Sequence[Hashable]:
        """Return the labels in the order in which axes are likeliest to merge without a copy."""
        if self.array._host is not None:
            return self.labels
        strides = dict(zip(self.labels, layout_of(self.array).strides))
        return sorted(self.labels, key=lambda label: -abs(strides[label]))


def contract(a: Tensor, b: Tensor, kept: Collection[Hashable]) -> Tensor:
    """Multiply tensors of one device, and add along the labels that both have and are not kept."""
    runtime = runtime_of_array(a.array)
    dtype = dtypes.promote((a.array.dtype, b.array.dtype), runtime.defaults)
    lengths = dict(zip((*a.labels, *b.labels), a.array.shape + b.array.shape))
    of_a, of_b = a.slowest_first(), b.slowest_first()
    larger = of_a if a.array.size >= b.array.size else of_b
    shared = [label for label in larger if label in of_a and label in of_b]
    inner = [label for label in shared if label not in kept]
    left = [label for label in of_a if label not in shared]
    right = [label for label in of_b if label not in shared]
    rows, depth, columns = (prod([lengths[each] for each in part]) for part in (left, inner, right))

    if not inner or (1 in (rows, columns) and can_fuse(runtime, prod(lengths.values()), dtype)):
        labels = list(lengths)
        x, y = (
            each.arranged(labels, tuple([lengths[n] if n in each.labels else 1 for n in labels]))
            for each in (a, b)
        )
        axes = [axis for axis, label in enumerate(labels) if label in inner]
        return Tensor(sum_of_products(x, y, axes, dtype), [n for n in labels if n not in inner])

    batch = [label for label in shared if label in kept]
    stack = tuple([lengths[label] for label in batch])
    x = a.arranged([*batch, *left, *inner], (*stack, rows, depth))
    y = b.arranged([*batch, *inner, *right], (*stack, depth, columns))
    product = multiply_stacks(cast(x, dtype), cast(y, dtype), stack)
    labels = [*batch, *left, *right]
    return Tensor(views.reshape(product, tuple([lengths[label] for label in labels])), labels)
