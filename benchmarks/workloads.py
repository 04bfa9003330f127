"""A dozen realistic programs for race.py: optimisers, stencils, layers, images and signals."""

from math import isqrt

from programs import registering

PROGRAMS = {}
program = registering(PROGRAMS)


def vectors(count):
    return lambda rng, n: [rng.uniform(0.1, 1, n) for _ in range(count)]


def square(rng, n):
    return [rng.random((isqrt(n), isqrt(n)))]


def layer(columns):
    return lambda rng, n: [
        rng.normal(size=(max(n // columns, 2), columns)),
        *rng.random((2, columns)),
    ]


@program(vectors(4))
def adam_step(xp, weights, gradient, first, second):
    first = 0.9 * first + 0.1 * gradient
    second = 0.999 * second + 0.001 * gradient**2
    return weights - 1e-3 * (first / 0.1) / (xp.sqrt(second / 0.001) + 1e-8)


@program(vectors(2))
def clipped_descent(xp, weights, gradient):
    norm = xp.linalg.vector_norm(gradient)
    return weights * (1 - 1e-4) - 0.1 * gradient * xp.minimum(1 / norm, xp.ones_like(norm))


@program(square)
def heat_steps(xp, start):
    u = xp.asarray(start, copy=True)
    for _ in range(4):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


@program(vectors(1))
def periodic_advection(xp, u):
    for _ in range(3):
        u = u - 0.25 * (xp.roll(u, -1) - xp.roll(u, 1)) * u
    return u


@program(layer(768))
def layer_norm(xp, x, scale, shift):
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.var(x, axis=-1, keepdims=True) + 1e-5) * scale + shift


@program(layer(1024))
def gated_rms_norm(xp, x, scale, gate):
    normed = x / xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + 1e-6) * scale
    return normed * gate / (1 + xp.exp(-normed))


@program(vectors(2))
def logistic_loss(xp, logits, labels):
    return xp.mean(
        xp.maximum(logits, 0 * logits) - logits * labels + xp.log1p(xp.exp(-xp.abs(logits)))
    )


@program(square)
def sobel_edges(xp, image):
    across = image[:, 2:] - image[:, :-2]
    down = image[2:, :] - image[:-2, :]
    gx = across[:-2, :] + 2 * across[1:-1, :] + across[2:, :]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return xp.sqrt(gx * gx + gy * gy)


@program(lambda rng, n: [rng.random((isqrt(n // 3), isqrt(n // 3), 3))])
def srgb_luminance(xp, image):
    linear = xp.where(image <= 0.04045, image / 12.92, ((image + 0.055) / 1.055) ** 2.4)
    return 0.2126 * linear[..., 0] + 0.7152 * linear[..., 1] + 0.0722 * linear[..., 2]


@program(lambda rng, n: [rng.random((isqrt(n) // 2 * 2, isqrt(n) // 2 * 2))])
def pool_and_rescale(xp, image):
    rows, columns = image.shape
    pooled = xp.max(xp.reshape(image, (rows // 2, 2, columns // 2, 2)), axis=(1, 3))
    low, high = xp.min(pooled), xp.max(pooled)
    return (pooled - low) / (high - low)


@program(vectors(1))
def fir_filter(xp, signal):
    taps = [0.02, 0.06, 0.12, 0.18, 0.24, 0.18, 0.12, 0.06, 0.02]
    length = signal.shape[0] - len(taps) + 1
    return sum(tap * signal[start : start + length] for start, tap in enumerate(taps))


@program(layer(256))
def frame_energy(xp, frames, window, floor):
    emphasised = xp.concat([frames[:, :1], frames[:, 1:] - 0.97 * frames[:, :-1]], axis=1)
    return 10 * xp.log10(xp.sum((emphasised * window) ** 2 + floor, axis=1))
