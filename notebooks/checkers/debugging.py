"""The exercises of lesson 13."""

import numpy as np

import dataflow as flow
from checkers.common import MANY, one_at_a_time


def with_slope(answer, x):
    y = answer(x)
    [slope] = flow.gradients(y, [x], unconnected_gradients="zero")
    return [y, slope]


safe_root = flow.Exercise(
    "a gradient with no NaN",
    cases=[[4.0, 1.0], [9.0, -1.0], [0.0, 0.25]],
    draw=lambda dice: dice.several(lambda: dice.real(-4, 9), 2, 4),
    expect=lambda x: [np.sqrt(np.maximum(x, 0)), [0.5 / v**0.5 if v > 0 else 0.0 for v in x]],
    build=with_slope,
    hints=[
        "Go to the end of the run, and step back to the first op that gives a NaN or an inf.",
        "`sqrt` must never see a bad input, even on the side that is not chosen.",
        "Use a second `where`, to give it 1 in those places.",
    ],
)


def some_positive(dice):
    items = [dice.real(1, 9), *dice.several(lambda: dice.real(-9, 9), 1, 4)]
    dice.shuffle(items)
    return items


average = flow.Exercise(
    "the mean of the positive items",
    cases=[[2.0, 4.0], [3.0, -1.0, 5.0], [-2.0, 6.0, 0.0, 1.0, 2.0], [*map(float, MANY)]],
    draw=some_positive,
    expect=lambda items: np.mean([item for item in items if item > 0]),
    uses=["while_loop"],
    require=one_at_a_time,
    hints=[
        "Go to the end, and click the ops `total` and `count`. Which has the wrong values?",
        "What does the count become when an item is positive?",
    ],
)
