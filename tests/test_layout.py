"""Layouts against the addresses that NumPy computes."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from array_api_frame._base.layout import Layout, compose, dense, memory_order, merge_axes
from array_api_frame._standard.subscripts import select

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
shapes = arrays.array_shapes(min_dims=0, max_dims=4, max_side=6)


@st.composite
def views(draw, base):
    layout = base.take_axes(draw(st.permutations(range(len(base.shape)))))
    if draw(st.booleans()):
        layout = layout.reshape((layout.size,)) or layout
    key = draw(arrays.basic_indices(layout.shape, allow_newaxis=True))
    return select(layout, key if isinstance(key, tuple) else (key,))


@seeded
@given(shapes, st.data())
def test_selecting_matches_numpy(shape, data):
    key = data.draw(arrays.basic_indices(shape, allow_newaxis=True))
    selected = select(dense(shape), key if isinstance(key, tuple) else (key,))
    assert np.array_equal(selected.addresses(), dense(shape).addresses()[key])


@seeded
@given(shapes.map(dense).flatmap(views), st.integers(1, 6))
def test_reshape_is_a_view_exactly_when_numpys_is(layout, factor):
    shape = (factor, layout.size // factor) if layout.size % factor == 0 else (layout.size,)
    memory = np.arange(1300)
    host = np.ndarray(layout.shape, int, memory, layout.offset * 8, [8 * s for s in layout.strides])
    reshaped = layout.reshape(shape)
    assert (reshaped is not None) == (
        not host.size or np.shares_memory(host.reshape(shape), memory)
    )
    assert reshaped is None or np.array_equal(reshaped.addresses(), host.reshape(shape))


@seeded
@given(shapes.map(dense).flatmap(views), st.data())
def test_a_composed_view_reads_the_same_elements(operand, data):
    result = dense(operand.shape, data.draw(st.permutations(range(len(operand.shape)))))
    view = data.draw(views(result))
    if view.size and (composed := compose(view, result, operand)) is not None:
        memory = np.empty(result.size, int)
        memory[result.addresses()] = operand.addresses()
        assert np.array_equal(composed.addresses(), memory[view.addresses()])


def test_axes_are_ordered_by_stride_and_merged():
    transposed = Layout((2, 3, 4), (1, 8, 2))
    assert memory_order([transposed, dense((3, 1)).broadcast((2, 3, 4))]) == [1, 2, 0]
    assert merge_axes([transposed], [1, 2, 0]) == [(24, (1,))]
