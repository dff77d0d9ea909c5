"""The exercises of lesson 20. A learner's rule takes the place of the kit's, in a traced run."""

import functools
import sys
import traceback

import numpy as np

import dataflow as flow
from dataflow.base.source import Source, is_ours
from dataflow.engine.executor import Executor, merge_takes
from dataflow.engine.plan import Block, Plan
from dataflow.engine.tokens import Dead, Firing, Frame, Node, Wiring
from dataflow.explain.exercises.task import Task, Wrong
from dataflow.explain.trace.scenario import Scenario

PRIMITIVES = ["Switch", "Merge", "Enter", "NextIteration", "Exit"]
# `dataflow grade` and the notebook each load this file, and must get the very same object.
DEAD = sys.intern("DEAD")


def compute(op, tokens):
    """What an ordinary op makes of its live tokens."""
    if any(token is DEAD for token in tokens):
        raise ValueError("`compute` was given a dead token, and an op that gets one does no work.")
    return op.definition.bind(op)(*tokens[: len(op.inputs)])


# The programs that each rule is tried on.


def arithmetic(n):
    return (n + 3) * (n - 1)


def branches(n):
    def not_positive():
        return flow.cond(n < -2, lambda: flow.constant(-2), lambda: n, name="inner")

    return flow.cond(n > 0, lambda: (n + 1) * n, not_positive, name="outer")


def nested_loops(n):
    def add_row(i, total):
        return i + 1, total + flow.while_loop(lambda j: j < i, lambda j: j + 2, [0], name="row")

    return flow.while_loop(lambda i, _: i < n, add_row, [0, 0], name="rows")[1]


def loop_in_a_branch(n):
    def halve_until_small():
        return flow.while_loop(lambda m: m > 1, lambda m: m // 2, [n], name="halve")

    return flow.cond(n > 2, halve_until_small, lambda: -n, name="if_large")


def wired_by_hand(n):
    small, large = flow.raw_ops.Switch(data=n, pred=n > 1)
    two, more = flow.raw_ops.Switch(data=n, pred=large > 2)  # live data, and maybe a dead predicate
    return flow.raw_ops.Merge(inputs=[small, n + two, more * n])[0]


PROGRAMS = [arithmetic, branches, nested_loops, loop_in_a_branch, wired_by_hand]


# What each firing must do. The kit's own executor is asked, so no rule is written out here.


class Bench(Executor):
    """Fires one op by the kit's rule, apart from any run, and keeps what it sends."""

    def __init__(self, op, tokens, tag):
        plan, loop = Plan([]), Block()
        super().__init__(Wiring(plan), None)
        plan.block_of[op], self.wiring.places[loop], loop.parallel_iterations = loop, (), 2
        iteration, self.sent = self.top, ([], tag)
        for number in tag:
            frame = Frame(loop, iteration, ())
            frame.begun = number
            self.begin(frame)
            iteration = frame.iterations[number]
        firing = Firing(Node(op, plan, ()), iteration)
        given = [Dead(op, 0) if token is DEAD else np.asarray(token)[()] for token in tokens]
        if firing.node.is_merge:
            any(merge_takes(firing, slot, token) for slot, token in enumerate(given))
        else:
            firing.inputs = given[: len(op.inputs)]
            firing.dead = next((token for token in given if type(token) is Dead), None)
        self.rules.get(op.type, Executor.fire_ordinary)(self, firing)

    def send(self, node, outputs, dead, to):
        tokens = outputs[:1] if node.is_merge else outputs  # a learner's Merge gives no index
        self.sent = _as_learners(tokens), _numbers(to.tag)


def kits_rule(op, tokens, tag):
    return Bench(op, tokens, tag).sent


def _as_learners(tokens):
    return [DEAD if type(token) is Dead else token for token in tokens if token is not None]


def _numbers(tag):
    return tuple(number for _, number in tag)


# What a verdict says of each kind of op: when it is live, and when it is dead.
REASONS = {
    "ordinary": (
        "With live tokens, an op sends what it computes.",
        "An op that gets any dead token must send a dead token on.",
    ),
    "Switch": (
        "The false output comes first, and only the chosen one is live.",
        "A Switch that gets a dead token has two dead outputs.",
    ),
    "Merge": (
        "A Merge passes on its live token, whichever input it came by.",
        "With no live token, a Merge must tell the ops after it so.",
    ),
    "Enter": ("An Enter passes its token on.", "An Enter passes its token on, even a dead one."),
    "NextIteration": (
        "A live token goes on as it is.",
        "A dead token must stop here, or the loop would never end.",
    ),
    "Exit": (
        "A live token leaves the loop as it is.",
        'A dead token only means "not yet" here, so it must not leave the loop.',
    ),
}


def _spell(tokens):
    return f"[{', '.join(map(str, tokens))}]"


def _complaint(returned, due, due_tag, reason):
    """What is wrong with what a rule returned, if anything is."""
    match returned:
        case [[*outputs], [*new_tag]]:
            pass
        case _:
            return f"returns {returned!r}. It should return a list of tokens, and then a tag."
    if len(outputs) != len(due) or not all(map(np.array_equal, outputs, due)):
        return f"sends {_spell(outputs) if outputs else 'nothing'}. {reason}"
    if outputs and tuple(new_tag) != due_tag:
        return f"sends its token with the tag {tuple(new_tag)}, which should be {due_tag}."
    return None


def _line_of(error):
    """The learner's line in which an error arose."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not is_ours(frame) and frame.f_globals.get("__name__") != __name__:
            source = Source(frame.f_code.co_filename, line)
            return f"\n  At {source}, in {frame.f_code.co_name}: {source.text}"
    return ""


# The kit's executor, with a learner's rules in its table.


class RuleError(flow.errors.OpError):
    """A rule has failed, or has sent the wrong thing."""


def _ask(rule, executor, firing):
    """The tokens that `rule` sends for a firing. If they are wrong, the run stops here."""
    op, tag, tokens = firing.op, _numbers(firing.tag), _as_learners(firing.inputs)
    tokens += [DEAD if firing.dead else "done"] * len(op.control_inputs)
    try:
        due = kits_rule(op, tokens, tag)
    except flow.errors.OpError:  # the op itself fails: let it say so with the run's own tag
        Executor.rules.get(op.type, Executor.fire_ordinary)(executor, firing)
        raise
    given = f"Your rule gets {_spell(tokens)} with the tag {tag}, and"
    try:
        returned = rule(op, list(tokens), tag)
    except Exception as error:
        raise RuleError(
            f"{given} fails. {type(error).__name__}: {error}{_line_of(error)}"
        ) from None
    if complaint := _complaint(returned, *due, REASONS[_kind_of(op)][bool(firing.dead)]):
        raise RuleError(f"{given} {complaint}")
    return returned[0]


def _fire(rule, executor, firing):
    op, outputs = firing.op, _ask(rule, executor, firing)
    if op.type in ("Enter", "NextIteration", "Exit"):
        Executor.rules[op.type](executor, firing)  # it makes the frame or iteration for the new tag
        return
    firing.outputs = [
        (firing.dead or Dead(op, port)) if token is DEAD else np.asarray(token)[()]
        for port, token in enumerate(outputs)
    ]
    if op.type == "Merge":
        firing.outputs.append(firing.dead or np.int32(firing.chosen))
    executor.send(firing.node, firing.outputs, firing.dead, firing.iteration)


def _kind_of(op):
    """Which rule fires an op. Those with state, or with several outputs, are left to the kit."""
    if op.type in PRIMITIVES:
        return op.type
    is_plain = op.definition.kind != "stateful" and not op.definition.takes_run
    return "ordinary" if is_plain and op.definition.single_output and op.type != "_Recv" else None


class WithRules(Scenario):
    """One run, in which `rules` fire the ops that they cover."""

    def __init__(self, rules, fetches, feed_dict):
        super().__init__([fetches], feed_dict, None)
        covered = [op for op in self.ops if _kind_of(op) in rules]
        self.table = {op.type: functools.partial(_fire, rules[_kind_of(op)]) for op in covered}

    def start(self, *args, **keywords):
        scheduler = super().start(*args, **keywords)
        scheduler.main.executor.rules = scheduler.main.executor.rules | self.table
        return scheduler


class RuleVerdict(flow.Verdict):
    def _ipython_display_(self):
        from IPython.display import display

        display({"text/html": self.to_html(), "text/plain": repr(self)}, raw=True)
        if self.trace:
            display(flow.step(self.trace, level="runs"))  # the other level hides the primitives


_passed = {}  # the learner's rules that have passed, by the kind of op that they fire


class RuleExercise(Task):
    """The learner writes the rule for one kind of op."""

    def __init__(self, kind, hints):
        cases = [0, 2, 3, -3]
        super().__init__(f"the {kind} rule", cases, hints, arithmetic, lambda d: d.integer(-5, 5))
        self.kind = kind

    def check(self, answer, seed=0):
        verdict = super().check(answer, seed)
        if verdict:
            _passed[self.kind] = answer
        return RuleVerdict(**vars(verdict))

    def grade(self, answer, seed=0):
        """A solution cell calls this, and must not replace the learner's own rule."""
        theirs = _passed.copy()
        verdict = super().grade(answer, seed)
        _passed.clear()
        _passed.update(theirs)
        return verdict

    def _placeholders(self, cases):
        n = flow.placeholder(flow.int32, [], name="n")  # the stepper shows this line
        return [n]

    def _build(self, answer, inputs):
        return {program.__name__: program(*inputs) for program in PROGRAMS}

    def _judge(self, answer, case, fetches, feeds):
        for name, fetch in fetches.items():
            for schedule in ["program", "parallel"]:  # they bring a Merge's tokens in either order
                run = flow.Trace(WithRules({self.kind: answer}, fetch, feeds), schedule)
                if run.error:
                    where = f"the program `{name}` stops at `{run.events[-1].op}`."
                    raise Wrong(f"{where} {run.error.cause}", run)


def your_rules():
    """The six rules: each of the learner's that has passed, and spares for the rest."""
    return dict.fromkeys(REASONS, kits_rule) | _passed


def step_on_your_machine(fetches, feed_dict=None):
    """A stepper on a run that `your_rules()` make."""
    rules = your_rules()
    stepper = flow.step(flow.Trace(WithRules(rules, fetches, feed_dict)), level="runs")
    spares = ", ".join(kind for kind in rules if kind not in _passed)
    stepper.caption = (
        f"Spare rules stand in for: {spares}." if spares else "All six rules are yours."
    )
    return stepper


ordinary_rule = RuleExercise(
    "ordinary",
    hints=[
        "The dead token may be any of the tokens: `any(token is DEAD for token in tokens)`.",
        "Sending `[DEAD]` tells the next op that it is skipped. Sending `[]` leaves it waiting.",
    ],
)
switch_rule = RuleExercise(
    "Switch",
    hints=[
        "The predicate is `tokens[1]`. If it is false, send `[data, DEAD]`.",
        "Python takes `DEAD` for true, so look for dead tokens before you test the predicate.",
    ],
)
merge_rule = RuleExercise(
    "Merge",
    hints=[
        "The live token may come before a dead one in the list, or after it.",
        "Make a list of the tokens that are not `DEAD`, and see whether it is empty.",
    ],
)
enter_rule = RuleExercise(
    "Enter", hints=["The new tag is one number longer.", "`(*tag, 0)` puts a 0 on the end."]
)
next_iteration_rule = RuleExercise(
    "NextIteration",
    hints=[
        "Only the last number of the tag changes. The others belong to the loops around this one.",
        "`tag[:-1]` is all but the last number, and `tag[-1]` is the last.",
    ],
)
exit_rule = RuleExercise(
    "Exit",
    hints=[
        "For a dead token, return an empty list with any tag.",
        "An inner loop's result is still inside the outer loop, so take off only the last number.",
    ],
)
