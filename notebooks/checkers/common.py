"""Questions about a run that the checkers of several lessons ask."""

import numpy as np

import dataflow as flow

COMPARISONS = ["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual", "LogicalNot"]
COMBINERS = [
    "Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "Cumsum", "Cumprod", "ArgMax", "ArgMin",
    "TopKV2", "Unique", "MatMul", "BatchMatMulV2", "SegmentSum", "UnsortedSegmentSum",
]  # fmt: skip
# More items than anyone would write a step for. Only a loop gets through them.
MANY = [*range(-3, 22)]


def firings(trace, *op_types):
    """The events in which an op of one of these types fired with live tokens."""
    return [event for event in trace.events if event.operation.type in op_types and not event.dead]


def divisions(trace):
    """For each live firing of `//` or `%`, its op and how many numbers it divides."""
    events = firings(trace, "FloorDiv", "FloorMod", "TruncateDiv", "TruncateMod", "RealDiv")
    return [(event.op, np.size(event.outputs[0])) for event in events]


def one_at_a_time(trace, *also):
    """A complaint if one op does a loop's work. `also` adds types of op that would."""
    for event in firings(trace, *COMBINERS, *also):
        stacked_by_hand = event.operation.inputs[0].op.type == "Pack"
        if not stacked_by_hand and np.size(event.inputs[0]) > 1:
            return (
                f"the `{event.operation.type}` op works on many items all at once. "
                "Let the loop do that work, on one item in each iteration."
            )
    return None


def other_than(trace, *op_types):
    """The first op of the run that has none of these types, if there is one.

    Inputs, constants and `Identity` do no work, so they never count.
    """
    allowed = {"Placeholder", "Const", "Identity", *op_types}
    return next((op for op in trace.ops if op.type not in allowed), None)


def gets_round(trace, source, *op_types):
    """Whether the tensor `source` has a path to the result that avoids ops of these types."""
    seen = set()
    to_visit = [fetch for fetch in trace.fetches if isinstance(fetch, flow.Tensor)]
    while to_visit:
        tensor = to_visit.pop()
        if tensor not in seen and tensor.op.type not in op_types:
            seen.add(tensor)
            to_visit.extend(tensor.op.inputs)
    return source in seen


def waves(trace):
    """How many waves the run takes when all that is ready fires at once."""
    parallel = flow.trace(trace.fetches, trace.feeds, schedule="parallel")
    return len({event.wave for event in parallel.events})
