"""The exercises of lesson 21."""

import itertools

import dataflow as flow
from checkers.common import MANY, divisions, one_at_a_time


def stops_when_found(trace):
    tried = sum(size for _, size in divisions(trace))
    if tried > 2 * trace.result:
        return f"it divides {tried} times. Stop as soon as you have found the factor."
    return None


first_factor = flow.Exercise(
    "the smallest factor",
    cases=[91, 13, 2, 49, 323],
    draw=lambda dice: dice.integer(2, 60),
    expect=lambda n: next(factor for factor in range(2, n + 1) if n % factor == 0),
    uses=["while_loop"],
    require=stops_when_found,
    hints=[
        "Write it as you would in plain Python. `for factor in range(2, n)` works on a tensor.",
        "Return `factor` from inside the loop when `n % factor == 0`, and `n` after the loop.",
    ],
)

running_totals = flow.Exercise(
    "running totals, up to a limit",
    cases=[([3, 1, 4, 1, 5], 8), ([1, 2], 50), ([2, 9, -8, 1], 5), ([9, 1], 5), (MANY, 210)],
    draw=lambda dice: (dice.several(lambda: dice.integer(-4, 9), 1, 6), dice.integer(0, 20)),
    expect=lambda xs, limit: [*itertools.takewhile(limit.__ge__, itertools.accumulate(xs))],
    uses=["while_loop"],
    require=one_at_a_time,
    hints=[
        "Start with `flow.TensorArray(flow.int32, 0, dynamic_size=True, element_shape=[])`.",
        "A write gives a new array: `totals = totals.write(totals.size(), total)`.",
        "Return `totals.stack()`.",
    ],
)
