"""The capstone's machine, beyond the verdicts that `answers/capstone.py` tries."""

import runpy

import numpy as np
import pytest

import dataflow as flow
from checkers import capstone
from dataflow.engine.executor import Executor


@pytest.fixture(autouse=True)
def no_rule_has_passed(monkeypatch):
    monkeypatch.setattr(capstone, "_passed", {})


def run(fetch, feeds):
    return flow.Trace(capstone.WithRules(capstone.your_rules(), fetch, feeds))


def test_a_wrong_rule_is_shown_on_the_run_that_it_made():
    calls = []

    def leaves_every_loop(op, tokens, tag):
        calls.append(op.name)
        return [token for token in tokens if token is not capstone.DEAD], ()

    trace = capstone.exit_rule.check(leaves_every_loop).trace
    exits = [event.op for event in trace.events if event.operation.type == "Exit"]
    assert exits == calls[-len(exits) :]
    assert trace.events[-1].op == "rows/row/Exit" and trace.opening == len(trace.events)


def test_the_machine_keeps_a_learners_rule_but_not_a_wrong_one_or_a_solution():
    def theirs(op, tokens, tag):
        return tokens[:1], (*tag, 0)

    assert capstone.enter_rule.check(theirs)
    assert capstone.enter_rule.grade(lambda *firing: theirs(*firing))
    assert not capstone.enter_rule.check(lambda op, tokens, tag: (tokens, tag))
    assert capstone.your_rules()["Enter"] is theirs


def test_the_machine_runs_the_gradient_of_a_loop_with_a_variable():
    x, w = flow.placeholder(flow.float32, [3]), flow.Variable([1.0, 2.0, 3.0])
    _, y = flow.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * x * w), [0, x])
    np.testing.assert_allclose(run(flow.gradients(y, [x])[0], {x: [1, 2, 3]}).result, [3, 48, 243])


def test_an_op_that_fails_is_not_blamed_on_a_rule():
    index = flow.placeholder(flow.int32, [])
    error = run(flow.gather([1, 2], index), {index: 7}).error
    assert isinstance(error, flow.errors.InvalidArgumentError)


def test_a_rule_may_use_another_copy_of_the_checkers_as_it_does_when_it_is_marked():
    dead = runpy.run_path(capstone.__file__)["DEAD"]
    assert capstone.exit_rule.check(lambda op, xs, tag: ([] if xs[0] is dead else xs, tag[:-1]))


def test_a_rule_is_judged_by_what_the_engine_does(monkeypatch):
    monkeypatch.setitem(Executor.rules, "Exit", Executor.rules["NextIteration"])
    exit_op = flow.while_loop(lambda i: i < 2, lambda i: i + 1, [0]).op
    assert capstone.your_rules()["Exit"](exit_op, [5], (1, 2)) == ([5], (1, 3))
