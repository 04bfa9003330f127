"""WGSL functions that kernels call. A kernel's source holds only those it uses."""

import re

_FUNCTIONS = """\
// The same float, but one that the compiler knows nothing about. `zero` comes from the launch.
fn hide(x: f32, zero: u32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) ^ zero);
}

fn hide64(x: f64, zero: u32) -> f64 {
  return bitcast<f64>(bitcast<u64>(x) ^ (u64(zero) << 32u));
}

// Rounding twice is harmless here, because float64 has over twice the digits.
fn divide_in_f64(a: f32, b: f32) -> f32 {
  let quotient = hide64(f64(a), arguments.left) / hide64(f64(b), arguments.right);
  return f32(hide64(quotient, arguments.left));
}

fn sqrt_in_f64(a: f32) -> f32 {
  return f32(hide64(sqrt(hide64(f64(a), arguments.left)), arguments.left));
}

// A finite magnitude other than zero is digits * 2^(exponent - 150), with digits in [2^23, 2^24).
struct Unpacked {
  digits: u32,
  exponent: i32,
}
fn unpack_float(magnitude: u32) -> Unpacked {
  let field = magnitude >> 23u;
  let digits = (magnitude & 0x7fffffu) | (min(field, 1u) << 23u);
  let shift = countLeadingZeros(digits | 1u) - 8u;
  return Unpacked(digits << shift, i32(max(field, 1u)) - i32(shift));
}

// Round 25 digits to the nearest float32. `inexact` says that more digits would follow.
fn round_float(digits: u32, exponent: i32, inexact: bool) -> u32 {
  let shift = u32(clamp(1i - exponent, 0i, 26i));
  let kept = digits >> shift;
  let sticky = u32(inexact | ((kept << shift) != digits));
  let rounded = (kept >> 1u) + (kept & (sticky | (kept >> 1u)) & 1u);
  return min((u32(clamp(exponent, 1i, 255i) - 1i) << 23u) + rounded, 0x7f800000u);
}

// The driver's quotient is a few digits off. The remainder is small, so wrapping integers find it.
fn divide_in_u32(a: f32, b: f32) -> f32 {
  let above = bitcast<u32>(a) & 0x7fffffffu;
  let below = bitcast<u32>(b) & 0x7fffffffu;
  let x = unpack_float(above);
  let y = unpack_float(below);
  let doubled = u32(x.digits < y.digits);
  let dividend = x.digits << doubled;
  let estimate = u32(f32(dividend) / f32(y.digits) * 16777216.0f) - 16u;
  let remainder = (dividend << 24u) - estimate * y.digits;
  let step = remainder / y.digits;
  let exponent = x.exponent - y.exponent - i32(doubled) + 127i;
  var bits = round_float(estimate + step, exponent, step * y.digits != remainder);
  let vanishes = (above == 0u) | (below == 0x7f800000u);
  let explodes = (below == 0u) | (above == 0x7f800000u);
  bits = select(select(bits, 0u, vanishes), 0x7f800000u, explodes);
  bits = select(bits, 0x7fc00000u, (vanishes & explodes) | (max(above, below) > 0x7f800000u));
  return bitcast<f32>(bits | ((bitcast<u32>(a) ^ bitcast<u32>(b)) & 0x80000000u));
}

// One Newton step in wrapping integers gives the root's 25 digits, or one more than that.
fn sqrt_in_u32(a: f32) -> f32 {
  let given = bitcast<u32>(a);
  let x = unpack_float(given & 0x7fffffffu);
  let square = x.digits << u32(~x.exponent & 1i);
  let estimate = u32(sqrt(f32(square) * 33554432.0f)) - 16u;
  let remainder = (square << 25u) - estimate * estimate;
  let root = estimate + remainder / (2u * estimate);
  let excess = i32(root * root - (square << 25u));
  var bits = round_float(root - u32(excess > 0i), (x.exponent + 127i) >> 1u, excess != 0i);
  bits = select(bits, 0x7fc00000u, given > 0x7f800000u);
  return bitcast<f32>(select(bits, given, ((given << 1u) == 0u) | (given == 0x7f800000u)));
}"""
_BY_NAME = {re.findall(r"fn (\w+)", text)[0]: text for text in _FUNCTIONS.split("\n\n")}


def functions_called_by(source: str) -> list[str]:
    """Return the definitions that this source needs, directly or not."""
    needed: list[str] = []
    for name, text in reversed(_BY_NAME.items()):  # Each calls only those above it.
        if any(f"{name}(" in caller for caller in (source, *needed)):
            needed.insert(0, text)
    return needed
