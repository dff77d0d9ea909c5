"""Workloads beside the same arithmetic in bare NumPy, with no graph and nothing done twice."""

import itertools
import runpy
import timeit
from pathlib import Path

import numpy as np

import dataflow as flow

HERE = Path(__file__).parent
FILES = [runpy.run_path(str(HERE / name)) for name in ("workloads.py", "hard_workloads.py")]
WORKLOADS = FILES[0]["WORKLOADS"] | FILES[1]["WORKLOADS"]


def rnn():
    inputs, w, u = (FILES[0]["_weights"](*shape) for shape in [(100, 16, 8), (8, 32), (32, 32)])

    def step():
        nonlocal w, u
        states = [np.zeros((16, 32), "float32")]
        for x in inputs:
            states.append(np.tanh(x.dot(w) + states[-1].dot(u)))
        errors = np.array(states[1:]) - 0.5
        slopes = errors * (2 / errors.size)
        d_state, d_w, d_u = states[0], np.zeros_like(w), np.zeros_like(u)
        for time in reversed(range(len(inputs))):
            grad, y = d_state + slopes[time], states[time + 1]
            grad = grad - grad * y * y
            d_state = grad.dot(u.T)
            d_u += states[time].T.dot(grad)
            d_w += inputs[time].T.dot(grad)
        w, u = w - 0.01 * d_w, u - 0.01 * d_u
        return np.square(errors).mean()

    return step


def adam(rows, *widths):
    weights = [FILES[1]["_start"](*size) for size in itertools.pairwise(widths)]
    slots = [np.zeros((3, *w.shape), "float32") for w in weights]
    x, times = np.random.default_rng(0).normal(size=(rows, widths[0])).astype("float32"), [0]

    def step():
        times[0] += 1
        rate = 0.001 * (1 - 0.999 ** times[0]) ** 0.5 / (1 - 0.9 ** times[0])
        layers = list(itertools.accumulate(weights, lambda h, w: np.tanh(h @ w), initial=x))
        errors = layers[-1] - 0.5
        grad = errors * (2 / errors.size)
        for index in reversed(range(len(weights))):
            w, (mean, square, spare) = weights[index], slots[index]
            grad *= 1 - np.square(layers[index + 1])
            d_w, grad = layers[index].T @ grad, grad @ w.T if index else None
            mean += np.multiply(np.subtract(d_w, mean, spare), 0.1, spare)
            square += np.multiply(np.subtract(np.square(d_w, d_w), square, d_w), 0.001, d_w)
            np.add(np.sqrt(square, spare), 1e-8, spare)
            w -= np.multiply(np.divide(mean, spare, spare), rate, spare)
        return np.square(errors).mean()

    return step


def loop(steps, shape, invariant, body):
    start, w = FILES[1]["_loop_inputs"](shape)

    def run():
        x, fixed = start, invariant(w)
        for _ in range(steps):
            x = body(x, fixed)
        return x

    return run


BY_HAND = {
    "rnn_training_step": rnn(),
    "adam_on_270_000_weights": adam(100, 784, 256, 256, 10),
    "adam_on_a_million_weights": adam(32, 1000, 700, 400, 50),
    "loop_with_invariant_work": loop(
        200,
        [16, 64],
        lambda w: w @ w.T / np.exp(w).sum(),
        lambda x, mixed: (y := np.tanh(x.dot(mixed))) + 0.5 * y,
    ),
    "loop_with_a_large_invariant": loop(
        100,
        [4, 128],
        lambda w: w @ (1 / (1 + np.exp(-w))),
        lambda x, mixed: np.tanh(x.dot(mixed)) + (square := np.square(x)) - square,
    ),
    "loop_with_open_batch_size": loop(
        500,
        [None, 20],
        lambda w: (w / np.sqrt(np.square(w).sum(0))).T,
        lambda x, unit: (sine := np.sin(x)).dot(unit) * 0.1 + sine,
    ),
}

if __name__ == "__main__":
    print(f"{'workload':30}{'dataflow ms':>13}{'by hand ms':>13}{'ratio':>8}")
    for name, by_hand in BY_HAND.items():
        with flow.Graph().as_default():
            calls = [WORKLOADS[name][0](flow, None), by_hand]
        for _ in range(2):
            np.testing.assert_allclose(*(call() for call in calls), rtol=1e-3)
        times = [[timeit.timeit(call, number=5) / 5 * 1e3 for call in calls] for _ in range(40)]
        ours, theirs = np.min(times, 0)
        print(f"{name:30}{ours:13.2f}{theirs:13.2f}{theirs / ours:8.1f}")
