"""The exercises of lesson 19."""

import numpy as np

import dataflow as flow
from checkers.common import MANY, firings, one_at_a_time


def with_slope(answer, values, weights):
    mean = answer(values, weights)
    return [mean, flow.gradients(mean, [values], unconnected_gradients="zero")[0]]


def mean_and_slope(values, weights):
    shares = np.array(weights) / (sum(weights) or 1)
    return [shares @ values, shares]


def values_and_weights(dice):
    values = dice.several(lambda: dice.real(-9, 9), 2, 4)
    return values, [dice.real(0, 2) for _ in values]


weighted_mean = flow.Exercise(
    "a safe weighted mean",
    cases=[([2.0, 4.0], [1.0, 3.0]), ([2.0, 4.0], [0.0, 0.0]), ([1.0, 5.0], [0.0625, 0.0])],
    draw=values_and_weights,
    expect=mean_and_slope,
    build=with_slope,
    hints=[
        "The division runs even when its result is not chosen.",
        "Make sure that it never sees a zero, as `safe_divide` does at the top of the lesson.",
    ],
)


def stops_at_once(trace):
    items, _ = trace.feeds.values()
    rounds = sum(bool(event.outputs[0]) for event in firings(trace, "LoopCond"))
    enough = len(items) if trace.result < 0 else trace.result + 1
    if rounds > enough:
        return f"the loop goes round {rounds} times, and it could stop after {enough}."
    if rounds < enough - 1:
        return "no loop looks at the items one at a time."
    return one_at_a_time(trace, "Where")


first_over = flow.Exercise(
    "stop on a signal",
    cases=[([1, 5, 2, 9], 4), ([7, 8], 0), ([1, 2, 3], 10), ([4, 4, 6], 4), (MANY, 20)],
    draw=lambda dice: (dice.several(lambda: dice.integer(-9, 9), 1, 6), dice.integer(-9, 9)),
    expect=lambda items, limit: next((i for i, item in enumerate(items) if item > limit), -1),
    require=stops_at_once,
    hints=[
        "The loop goes on after a find, and a later find replaces it.",
        "`found` is the signal. Go on only while it is below 0.",
        "Join two conditions with `&`, and put each in brackets.",
    ],
)
