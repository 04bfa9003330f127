"""Generates random array programs, and checks that fusion cannot be seen in their results.

A program is Python text over `xp`, written while it runs on the CPU. Those with an even seed use
only exact operations and must match NumPy bit for bit. All must be the same in every mode.

    python tests/random_programs.py --device cpu --seeds 0 1000
"""

import argparse
import math
import random
import re
import warnings

import numpy as np

import array_api_frame as xp
from array_api_frame._base.dtypes import STANDARD
from array_api_frame._core.control import forget_plans
from array_api_frame._core.devices import runtime_of
from array_api_frame._standard import elementwise

DTYPES = [dtype.name for dtype in (*STANDARD, xp.float16)]
ARITY = {name: getattr(xp, name).__code__.co_argcount for name in elementwise.__all__}
# With the elementwise functions, these cover the namespace. Their results have fixed shapes.
CALLS = (
    """
    xp.sort({a}, descending=True); xp.argsort({a}, axis=0); xp.cumulative_prod({a}, axis=-1)
    xp.tril({a}); xp.triu({a}, k=1); xp.repeat({a}, 2, axis=0); xp.pad({a}, 1); xp.isin({a}, {b})
    xp.take_along_axis({a}, xp.argsort({a}), axis=-1); xp.searchsorted(xp.sort({a}), {b})
    xp.vecdot({a}, {b}); xp.linalg.vector_norm({a}, axis=0); xp.linalg.outer({a}, {a})
    xp.linalg.diagonal({a}); xp.linalg.trace({a}); xp.nansum({a}, axis=0); xp.nanmax({a})
    xp.median({a}, axis=-1); xp.isclose({a}, {b}); xp.special.erf({a}); xp.zeros_like({a})
    xp.fft.fftshift({a}); xp.unstack({a})[0]; xp.meshgrid({a}, {a})[1]; {a}.real; {a}.imag
    xp.astype({a} > 1, xp.int32) @ xp.astype({a} < 4, xp.int32).mT
    xp.random.default_rng(1).random({a}.shape, dtype=xp.float32) + {a}
""".strip()
    .replace("\n    ", "; ")
    .split("; ")
)
LENGTHS = [1, 2, 3, 4, 5, 8, 17, 33, 70]
LARGEST = 6000
# Large programs reach the kernels' tiles, wide accesses and second passes.
LONG_LENGTHS = [1, 3, 5, 64, 129, 1030, 20_000, 70_001]
LARGEST_LONG = 400_000


def environment(namespace, shares):
    def data(seed, shape, dtype):
        return (
            (np.random.default_rng(seed).normal(size=shape) * 9)
            .astype("i8" * ("int" in dtype) or "f8")
            .astype(dtype)
        )

    def share(host):
        return namespace.asarray(host, copy=None if shares else True)

    seen = []
    return {"xp": namespace, "np": np, "data": data, "share": share, "seen": seen} | {
        "see": lambda x: seen.append(np.array(x))
    }


class Writer:
    def __init__(self, seed, dtypes, shares, large):
        self.lengths, self.largest = (LONG_LENGTHS, LARGEST_LONG) if large else (LENGTHS, LARGEST)
        self.random = random.Random(seed)
        self.exact = seed % 2 == 0
        # NumPy's complex products use FMA, which changes their last bits.
        self.dtypes = [name for name in dtypes if name[0] != "c" or not self.exact]
        self.shares = shares
        # NumPy is the judge of exact programs. For the others, only the shapes matter here.
        self.scope = environment(np if self.exact else xp, shares)
        self.lines, self.names, self.hosts = [], [], []

    def write(self):
        moves = [self.create] * 2 + [self.elementwise] * 8 + [self.view] * 5 + [self.reduce] * 3
        moves += [self.assign] * 3 + [self.update] * 3 + [self.forget] * 4 + [self.rearrange] * 2
        moves += [self.outside, self.observe, self.select] + [self.call] * 5 * (not self.exact)
        moves += [self.normalise] * 2
        for _ in range(self.random.randint(8, 40)):
            (self.pick(moves) if self.names else self.create)()
        for name in self.random.sample(self.names, len(self.names)) + self.hosts:
            self.run(f"see({name})")
        return "\n".join(self.lines)

    def pick(self, choices):
        return self.random.choice(choices)

    def run(self, line):
        exec(line, self.scope)
        self.lines.append(line)

    def define(self, expression):
        """Name the expression, unless it is refused, too big or of a missing dtype."""
        try:
            value = self.scope["xp"].asarray(eval(expression, self.scope))
        except (TypeError, ValueError, IndexError, OverflowError, MemoryError):
            return
        if value.size <= self.largest and value.ndim <= 4 and value.dtype.name in self.dtypes:
            name = f"v{len(self.lines)}"
            self.scope[name] = value
            self.lines.append(f"{name} = {expression}")
            self.names.append(name)

    def array(self):
        name = self.pick(self.names[-3:] if self.random.random() < 0.6 else self.names)
        return name, self.scope[name]

    def operand(self, shape, into=False):
        """Return an expression that broadcasts with the shape, or `into` it."""
        fits = [str(self.random.randint(1, 5))]
        for name in self.names:
            other = self.scope[name].shape
            pairs = list(zip(other[::-1], shape[::-1]))
            if all(a in (1, b) or (b == 1 and not into) for a, b in pairs):
                fits += [name] * 2 * (len(other) <= len(shape) or not into)
            if other[::-1] == shape:
                fits.append(f"{name}.T")
            if len(other) == len(shape) > 0 and all(a >= b for a, b in pairs):
                starts = [self.random.randint(0, a - b) for a, b in zip(other, shape)]
                window = ", ".join(f"{start}:{start + n}" for start, n in zip(starts, shape))
                fits += [f"{name}[{window}]", f"xp.flip({name}[{window}])"]
        return self.pick(fits)

    def create(self):
        shape = tuple(self.pick(self.lengths) for _ in range(self.random.randint(1, 3)))
        dtype, size = self.pick(self.dtypes + ["float32"] * 4), math.prod(shape)
        if size > self.largest:
            return None
        data = f"data({self.random.randrange(1000)}, {shape}, '{dtype}')"
        if size <= self.largest and self.random.random() < 0.25:
            self.hosts.append(f"h{len(self.lines)}")
            self.run(f"{self.hosts[-1]} = {data}")
            return self.define(f"share({self.hosts[-1]}[{self.pick(['...', '::-1', '1:'])}])")
        counted = f"xp.astype(xp.reshape(xp.arange({size}, dtype=xp.int32), {shape}), xp.{dtype})"
        made = [f"xp.asarray({data})", f"xp.asarray({data}.T)", f"xp.asarray({data}, copy=True)"]
        return self.define(self.pick([*made, counted, f"xp.full({shape}, 1, dtype=xp.{dtype})"]))

    def elementwise(self):
        a, value = self.array()
        b, c = self.operand(value.shape), self.operand(value.shape)
        choices = [f"{a} {symbol} {b}" for symbol in ("+", "+", "-", "*", "*", "/", "<", "==", "&")]
        choices += [f"{b} - {a}", f"-{a}", f"abs({a})", f"{a} * 0.3", f"({a} + {b}) * {c}"]
        choices += [f"xp.where({a} > {b}, {a}, {c})", f"xp.astype({a}, xp.float32)"]
        if value.dtype.kind in "iu" and np.asarray(eval(b, self.scope)).dtype.kind in "biu":
            choices += [f"{a} // {b}", f"{a} % {b}", f"xp.astype({a}, xp.{self.pick(self.dtypes)})"]
        if value.dtype.kind == "f" and not self.exact:
            choices += [f"xp.{name}({a})" for name in ("exp", "sin", "tanh", "log", "sqrt") * 2]
            choices += [f"xp.maximum({a}, {b})", f"{a} ** {b}", f"xp.abs({a} + {b} * 1j)"]
        self.define(self.pick(choices))

    def call(self):
        a, value = self.array()
        name = self.pick(list(ARITY))
        function = f"xp.{name}({', '.join(['{a}', '{b}', '9'][: ARITY[name]])})"
        self.define(
            self.pick([function, self.pick(CALLS)]).format(a=a, b=self.operand(value.shape))
        )

    def key(self, shape):
        parts = []
        for length in shape:
            low, high = sorted(self.random.randint(0, length) for _ in range(2))
            choices = [":", ":", "1:", ":-1", "::-1", "::2", f"{low}:{high + 1}", "None, :"]
            parts.append(self.pick(choices + [str(low - 1)] * (length > 0)))
        return ", ".join([*parts, "..."])

    def view(self):
        a, value = self.array()
        order = tuple(self.random.sample(range(value.ndim), value.ndim))
        choices = [f"{a}[{self.key(value.shape)}]"] * 3 + [f"xp.permute_dims({a}, {order})"]
        choices += [f"xp.broadcast_to({a}, {(3, *value.shape)})", f"xp.reshape({a}, (-1,)) * 1"]
        if value.ndim == 1:
            choices += [f"xp.reshape({a}, (-1, {n}))" for n in (2, 5, 11) if value.size % n == 0]
        self.define(self.pick(choices))

    def reduce(self):
        a, value = self.array()
        axes = tuple(self.random.sample(range(value.ndim), self.random.randint(0, value.ndim)))
        names = ["any", "all", "count_nonzero"]
        if value.dtype.kind != "f" or not self.exact:
            names += ["sum", "sum", "prod", "max", "min"] * 2
        if not self.exact:
            names += ["mean", "var", "std"] * 2
        choices = [f"xp.{name}({a}, axis={axes}" for name in names]
        choices += [f"xp.arg{name}({a}, axis={self.pick([*axes, None])}" for name in ("max", "min")]
        self.define(f"{self.pick(choices)}, keepdims={self.pick([True, False])})")

    def normalise(self):
        """Reduce along the same axes several times, and spread the results back."""
        a, value = self.array()
        axes = tuple(self.random.sample(range(value.ndim), self.random.randint(0, value.ndim)))
        names = ["any", "count_nonzero"]
        names += ["sum", "max", "min"] * (value.dtype.kind != "f" or not self.exact)
        names += ["sum", "mean", "std"] * (not self.exact)
        text = a
        for _ in range(self.random.randint(1, 3)):
            total = f"xp.{self.pick(names)}({self.pick([a, text])}, axis={axes}, keepdims=True)"
            other = self.pick([a, text, self.operand(value.shape)])
            text = f"({other} {self.pick('+-*')} {total})"
            # NumPy adds floats in another order.
            if self.exact and np.result_type(*self.dtypes_in(text)).kind == "f":
                break
        self.define(text)

    def dtypes_in(self, text):
        """Return those of the arrays that it names, and that of a count."""
        return ["int64", *[self.scope[name].dtype for name in re.findall(r"v\d+", text)]]

    def rearrange(self):
        a, value = self.array()
        if value.ndim:
            axis, shift = self.random.randrange(value.ndim), self.random.randint(-9, 9)
            choices = [f"xp.roll({a}, {shift}, axis={axis})", f"xp.tile({a}, (2,))"]
            choices += [f"xp.concat([{a}, {a} * 2], axis={axis})", f"xp.stack([{a}, {a}], axis=-1)"]
            choices += [f"xp.diff({a}, axis={axis})", f"xp.asarray({a}, copy=True)"]
            if value.dtype.kind != "f" or not self.exact:
                choices += [f"xp.sort({a}, axis={axis})", f"xp.cumulative_sum({a}, axis={axis})"]
            self.define(self.pick(choices))

    def indices(self, length):
        return f"xp.asarray({[self.random.randrange(-length, length) for _ in range(9)]})"

    def select(self):
        a, value = self.array()
        if value.size and value.ndim:
            rows, columns = self.indices(value.shape[0]), self.indices(value.shape[-1])
            # A mask would make the shape depend on inexact values.
            masked = [f"{a}[{a} > 1]"] * self.exact
            self.define(self.pick([f"{a}[{rows}]", f"{a}[..., {columns}]", *masked]))

    def writable(self):
        a, value = self.array()
        return (a, value) if np.asarray(value).flags.writeable else (None, None)

    def fitting(self, target, shape):
        """Return an operand that can be stored in the target with a defined result."""
        source = self.operand(shape, into=True)
        kind = np.asarray(eval(source, self.scope)).dtype.kind
        return source if kind in "biu" or kind == target.dtype.kind else "1"

    def assign(self):
        a, value = self.writable()
        if a is None:
            return
        key = self.key(value.shape)
        if value.size and value.ndim and self.random.random() < 0.2:
            key = self.indices(value.shape[0])
        source = self.fitting(value, eval(f"{a}[{key}]", self.scope).shape)
        # NumPy itself can miss an overlap between views with different strides.
        safe = f"xp.asarray({source}, copy=True)"
        line = self.pick([f"{a}[{key}] = {{}}", f"{a}[{key}] = {{}} * 2", f"{a}[{a} > 2] = 1"])
        try:
            exec(line.format(safe if source[0] in "vx" else source), self.scope)
        except OverflowError:
            return  # NumPy makes a scalar of a 0-d result, and checks its range.
        self.lines.append(line.format(source))

    def update(self):
        a, value = self.writable()
        if a is None:
            return
        target = self.pick([a, f"{a}[{self.key(value.shape)}]"])
        source = self.fitting(value, eval(target, self.scope).shape)
        promoted = self.scope["xp"].result_type(value, eval(source, self.scope))
        fits = np.can_cast(promoted, value.dtype, "same_kind") and promoted.name in self.dtypes
        if fits and value.dtype != bool:
            self.run(f"{target} {self.pick('+-*')}= {source}")

    def forget(self):
        name = self.names.pop(self.random.randrange(len(self.names)))
        self.run(f"del {name}")

    def outside(self):
        a, _ = self.writable()
        if a and self.shares and self.random.random() < 0.4:
            self.hosts.append(f"h{len(self.lines)}")
            self.run(f"{self.hosts[-1]} = np.asarray({a})")
        elif self.hosts and self.random.random() < 0.3:
            self.run(f"del {self.hosts.pop(0)}")
        elif self.hosts:
            self.run(f"{self.pick(self.hosts)}[...] = {self.random.randint(0, 3)}")

    def observe(self):
        a, value = self.array()
        self.run(f"see({a}[{self.key(value.shape)}])")


def observed(program, runtime, fusion, small, run=exec):
    before = runtime.fusion
    runtime.set_fusion(fusion)
    runtime.small = small
    forget_plans()
    try:
        scope = environment(xp, runtime.is_host)
        run(program, scope)
        return scope["seen"]
    finally:
        runtime.set_fusion(before)
        forget_plans()


def assert_same_bits(first, second, flushes):
    assert len(first) == len(second)
    for number, (a, b) in enumerate(zip(first, second)):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), f"observation {number}"
        same = a == b
        if a.dtype.kind == "c":
            assert_same_bits([a.real, a.imag], [b.real, b.imag], flushes)
            continue
        if a.dtype.kind == "f":
            same = (same & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
            same |= flushes & (np.maximum(abs(a), abs(b)) < np.finfo(a.dtype).smallest_normal)
        assert same.all(), f"observation {number}: {a[~same][:4]} and {b[~same][:4]}"


def check(seed, device, compiling=True, large=False, run=exec):
    """Without `compiling`, CPU stages run term by term: quick, and a test of the graph alone.

    `run` executes the fused program, and may disturb it.
    """
    runtime = runtime_of(device)
    missing = {dtype.name for dtype in runtime.target.missing_dtypes}
    writer = Writer(seed, [name for name in DTYPES if name not in missing], runtime.is_host, large)
    with warnings.catch_warnings(action="ignore"):
        with xp.default_device("cpu"):
            program = writer.write()
    # A low limit for small arrays mixes them with pending ones.
    limits = ([20] if runtime.is_host else []) + ([-1] if compiling else [])
    try:
        with xp.default_device(device):
            for small in limits:
                fused = observed(program, runtime, "auto", small, run)
                assert_same_bits(fused, observed(program, runtime, "off", small), False)
                if writer.exact:
                    assert_same_bits(fused, writer.scope["seen"], device.kind == "wgpu")
    except Exception as error:
        error.add_note(f"seed {seed}:\n{program}")
        raise


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", type=xp.Device, default="cpu")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 1000], metavar=("FIRST", "STOP"))
    parser.add_argument("--graph-only", action="store_true", help="compile few kernels (CPU)")
    parser.add_argument("--large", action="store_true", help="up to 400,000 elements")
    options = parser.parse_args()
    for seed in range(*options.seeds):
        check(seed, options.device, not options.graph_only, options.large)
    print(f"{len(range(*options.seeds))} programs agree on {options.device}")


if __name__ == "__main__":
    main()
