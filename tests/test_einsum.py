"""einsum against NumPy's."""

import numpy as np
import pytest

import array_api_frame as xp
from exact_samples import assert_same, on_device, small_numbers

CASES = [
    ("ij->", (5, 6)),
    ("ij->j", (300, 200)),
    ("ba", (5, 6)),
    ("aB", (5, 6)),
    ("ii", (6, 6)),
    ("iji->ji", (6, 5, 6)),
    ("...ii->...i", (2, 3, 6, 6)),
    ("", ()),
    (",i->i", (), (5,)),
    ("i,i", (5000,), (5000,)),
    ("i,j", (5,), (6,)),
    ("ij,j", (20, 30), (30,)),
    ("ij,jk", (20, 30), (30, 24)),
    (" ij , kj -> ki ", (20, 30), (24, 30)),
    ("ij,ji->", (200, 300), (300, 200)),
    ("ij,kl->ik", (5, 6), (7, 8)),
    ("iij,jkk->ik", (20, 20, 30), (30, 24, 24)),
    ("bhqd,bkhd->bhqk", (2, 3, 20, 30), (2, 24, 3, 30)),
    ("...ij,...jk", (2, 1, 20, 30), (3, 30, 24)),
    ("i...j,j->...i", (5, 2, 3, 6), (6,)),
    ("ij,jk->ik", (5, 1), (6, 7)),
    ("ij,ij->ij", (1, 6), (5, 1)),
    ("ij,jk", (5, 0), (0, 7)),
    ("ij,jk,k", (0, 5), (5, 7), (7,)),
    ("ij,ij,ij->i", (20, 30), (20, 30), (20, 30)),
    ("i,j,k", (5,), (6,), (7,)),
    ("...i,ij,...j", (20, 30), (30, 24), (20, 24)),
    ("ab,bc,cd,de,ef,fa", *[(4, 4)] * 6),
]


def check(subscripts, shapes, dtypes):
    pairs = enumerate(zip(shapes, dtypes))
    hosts = [small_numbers(shape, dtype, seed) for seed, (shape, dtype) in pairs]
    assert_same(xp.einsum(subscripts, *map(on_device, hosts)), np.einsum(subscripts, *hosts))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
@pytest.mark.parametrize("mode", ["auto", "always"])
def test_subscripts(device, fusion, mode, case):
    with fusion(mode):
        check(case[0], case[1:], ["float32"] * len(case))


@pytest.mark.parametrize(
    "dtypes",
    [("bool",) * 3, ("int8",) * 3, ("int8", "int8", "int32"), ("complex64", "float32", "uint8")],
    ids="-".join,
)
def test_dtypes(device, dtypes):
    check("ijz,jk,k->i", [(20, 300, 2), (300, 24), (24,)], dtypes)


def test_halves_are_rounded_once(device):
    big, small = (xp.full((8, 8), value, dtype=xp.float16) for value in (2.0**10, 2.0**-12))
    expected = np.full((8, 8), 2.0**14, "float16")
    assert_same(xp.einsum("ij,jk,kl", big, big, small), expected)
    assert_same(xp.einsum("ij,jk,kl", small, big, big), expected)


@pytest.mark.parametrize("side", [3, 200])
def test_a_rearrangement_is_a_view(device, side):
    x = xp.zeros((side, side), dtype=xp.int32)
    xp.einsum("ii->i", x)[...] = 1
    assert_same(x, np.eye(side, dtype="int32"))


def test_the_order_avoids_a_vast_intermediate(device):
    tall = xp.ones((2**18, 2), dtype=xp.float32)
    result = xp.einsum("ia,ja,jb->ib", tall, tall, tall, optimize=False)
    assert_same(result, np.full((2**18, 2), 2**19, "float32"))


def test_a_sum_of_products_is_one_kernel(device, compiled):
    x = on_device(small_numbers((64, 100), "float32"))
    with xp.profile() as profile:
        xp.block_until_ready(xp.einsum("ij,ij,ij->i", x, x, x + 1))
    assert profile.kernels == 1


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("i,i", [(2,)], "for 2 operands, not 1"),
        ("i", [], "for 1 operands, not 0"),
        ("ij", [(2,)], "do not fit"),
        ("i", [(2, 2)], "do not fit"),
        ("i1", [(2, 2)], "neither a letter"),
        ("...i...", [(2, 2)], "neither a letter"),
        ("i->i->i", [(2,)], "neither a letter"),
        ("i->j", [(2,)], "in no operand"),
        ("i->ii", [(2,)], "more than once"),
        ("...i->i", [(2, 2)], "needs a '...'"),
        ("ii", [(1, 3)], "lengths 1 and 3"),
        ("i,i", [(2,), (3,)], "lengths 2 and 3"),
        ("...,...", [(2,), (3,)], "under '...'"),
    ],
)
def test_errors(subscripts, shapes, message):
    with pytest.raises(ValueError, match=f"^einsum: .*{message}"):
        xp.einsum(subscripts, *map(xp.ones, shapes))


def test_subscripts_must_be_a_string():
    with pytest.raises(TypeError, match=r"^einsum: subscripts must be a string"):
        xp.einsum(xp.ones(2), [0])
