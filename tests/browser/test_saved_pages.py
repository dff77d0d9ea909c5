"""The stepper in a saved page: no kernel and no network."""

import numpy as np
import pytest
from dataflow_widgets.exploration import ExplorationView
from playwright.sync_api import expect

import dataflow as flow
from tests.runtime import programs
from tests.tools.lab import FIREFOX

chromium_only = pytest.mark.skipif(bool(FIREFOX), reason="Only Chromium can be made to emulate it.")


@pytest.fixture
def saved(open_page, tmp_path):
    def saved(thing, theme="light"):
        thing.save_html(tmp_path / "page.html")
        return open_page(tmp_path / "page.html", theme)

    return saved


def euclid():
    return flow.while_loop(lambda a, b: b > 0, lambda a, b: (b, a % b), [48, 18], name="gcd")[0]


def pipeline():
    numbers = flow.train.range_input_producer(6, shuffle=False, capacity=2, name="numbers")
    return flow.train.batch([numbers.dequeue()], 2, capacity=3, name="pairs")


def press(page, *keys):
    page.locator(".df").focus()
    for key in keys:
        page.keyboard.press(key)


def position(page):
    return int(page.get_by_role("slider", name="Position").input_value())


def find(page, text):
    press(page, "/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


WALK = """(root) => {
    const slider = root.querySelector("[type=range]"), seen = [];
    const texts = (css) => [...root.querySelectorAll(css)].map((each) => each.textContent);
    const look = () => [texts("[role=status] > div")[0], texts(".df-token"), texts(".df-item")];
    const go = (position) => {
        slider.value = position;
        slider.dispatchEvent(new Event("input"));
    };
    for (let position = 0; position <= slider.max; position++) go(position), seen.push(look());
    for (let position = slider.max; position >= 0; position--) {
        go(position);
        if (String(look()) !== String(seen[position])) throw Error(`${position} differs`);
    }
    return seen;
}"""


@pytest.mark.parametrize("case", ["program", "parallel", "pipeline", "devices"])
def test_every_step_says_what_python_says_in_both_directions(saved, case):
    if case == "pipeline":
        trace = flow.trace(pipeline(), runs=3)
    elif case == "devices":
        with flow.device("/cpu:0"):
            start = flow.constant(0)
            step = flow.device("/cpu:1")(lambda i: i + 1)
            trace = flow.trace(flow.while_loop(lambda i: i < 2, step, [start]))
    else:
        x, result, _ = programs.build(5, depth=3)
        trace = flow.trace(result, {x: 2}, schedule=case, max_events=300)
    seen = saved(trace).locator(".df").evaluate(WALK)
    assert [said for said, _, _ in seen[1:]] == [e.sentence.replace("`", "") for e in trace.events]


def test_a_cond_shows_its_dead_tokens_and_greys_the_branch_not_taken(saved):
    x = flow.placeholder(flow.int32, [], name="x")
    trace = flow.trace(flow.cond(x > 0, lambda: x * 2, lambda: -x), {x: 5})
    page = saved(trace)
    tokens = [sorted(tokens) for _, tokens, _ in page.locator(".df").evaluate(WALK)]
    switch = max(event.index for event in trace.events if event.operation.type == "Switch")
    assert (tokens[0], tokens[-1]) == (["5", "5"], ["10"])
    assert {"5", "dead"} <= set(tokens[switch + 1])
    press(page, "End")
    expect(page.locator(".df-node.df-dead")).to_have_text(["Neg"])


def test_why_names_the_predicate_and_lights_the_chain(saved):
    x = flow.placeholder(flow.int32, [], name="x")
    page = saved(flow.trace(flow.cond(x > 0, lambda: x * 2, lambda: -x), {x: 5}))
    page.locator(".df-node", has_text="Neg").click()
    expect(page.locator(".df-why")).to_contain_text("waits for a token from cond/Switch")
    press(page, "End")
    expect(page.locator(".df-why")).to_contain_text("did not run")
    expect(page.locator(".df-node.df-lit")).to_contain_text(["Greater", "Switch x", "Neg"])


def test_search_finds_a_pruned_op_and_one_in_a_folded_box(saved):
    result = euclid()
    flow.square(result, name="unused")
    page = saved(flow.trace(result))
    find(page, "unused")
    expect(page.locator(".df-why")).to_contain_text("pruned")
    press(page, "[")
    expect(page.locator(".df-folded")).to_have_count(1)
    find(page, "FloorMod")
    expect(page.locator(".df-selected")).to_contain_text("a % b")


def test_a_breakpoint_on_an_op_stops_in_both_directions_and_shows_its_history(saved):
    page = saved(flow.trace(euclid()))
    find(page, "gcd/mod")
    press(page, "b", "Shift+ArrowRight", "Shift+ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("18 % 12 = 6")
    expect(page.get_by_role("img", name="Its 3 values, from 0 to 12")).to_be_visible()
    page.get_by_role("button", name="Continue back").click()
    expect(page.get_by_role("status")).to_contain_text("48 % 18 = 12")


def test_breakpoints_stop_at_an_iteration_and_where_a_nan_arises(saved):
    _, y = flow.while_loop(lambda i, y: i < 5, lambda i, y: (i + 1, flow.log(y) * 1), [0, 2.0])
    page = saved(flow.trace(y))
    press(page, "n", "Shift+ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("Iteration 2: while/Log")
    expect(page.locator(".df-flawed")).to_have_count(1)
    press(page, "n", "i", "4", "Escape", "Shift+ArrowRight", "ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("Iteration 4: Merge")


def test_a_wave_is_all_that_fires_together(saved):
    trace = flow.trace(euclid(), schedule="parallel")
    page = saved(trace)
    press(page, "u", "u")
    for wave in sorted({event.wave for event in trace.events})[:8]:
        press(page, "ArrowRight")
        assert position(page) == sum(event.wave <= wave for event in trace.events)


def test_a_stepper_opens_with_the_unit_that_it_was_given(saved):
    page = saved(flow.step(euclid(), by="iteration"))
    expect(page.get_by_label("Step by")).to_have_value("iteration")


def test_a_double_click_unfolds_a_box_though_its_first_click_opens_the_panel(saved):
    flow.assign_add(flow.Variable(0, name="count"), 1)
    page = saved(flow.show())
    box = page.locator(".df-node.df-variable").bounding_box()
    page.mouse.click(*(spot := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
    # A mouse's second click has `detail` 2. Playwright's `dblclick` gives Firefox two first clicks.
    second = "new MouseEvent('click', {detail: 2, bubbles: true})"
    page.evaluate(f"document.elementFromPoint{spot}.dispatchEvent({second})")
    expect(page.locator(".df-heading")).to_contain_text("count")


def test_a_long_run_is_stored_compressed_and_opens_all_the_same(saved, tmp_path):
    page = saved(flow.step(flow.while_loop(lambda i: i < 3000, lambda i: i + 1, [0]), position=9))
    assert (tmp_path / "page.html").stat().st_size < 800_000
    press(page, "ArrowRight")
    assert position(page) > 9


def test_no_token_waits_for_a_pruned_op(saved):
    x = flow.placeholder(flow.int32, [])
    flow.square(x)
    page = saved(flow.step(-x, {x: 3}, pruned=True))
    expect(page.locator(".df-token")).to_have_count(1)


def test_play_runs_to_the_end_and_stops(saved):
    page = saved(flow.trace(flow.negative(1)))
    press(page, " ")
    expect(page.get_by_role("status")).to_contain_text("The run is over")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_pipeline_has_a_lane_for_each_thread_and_marks_who_is_blocked(saved):
    trace = flow.trace(pipeline(), runs=3)
    page = saved(trace)
    expect(page.locator(".df-lanes > div")).to_have_text(trace.threads)
    press(page, "ArrowRight")
    expect(page.locator(".df-picture .df-wait")).to_contain_text("wants 2 elements")
    page.get_by_role("img", name="When each lane fires").click()
    assert abs(position(page) - len(trace.events) / 2) <= 1


def test_selecting_a_backward_op_lights_its_forward_op_and_back(saved):
    x = flow.placeholder(flow.float32, [], name="x")
    flow.gradients(flow.exp(flow.sin(x)), [x])
    page = saved(flow.show())
    find(page, "Cos")
    expect(page.locator(".df-twin")).to_have_text("Sin")
    page.locator(".df-twin").click()
    expect(page.locator(".df-twin.df-backward")).to_have_count(2)


def test_a_page_carries_its_images(saved):
    image = flow.constant(np.arange(192, dtype=np.uint8).reshape(8, 8, 3), name="image")
    page = saved(flow.step(image, position=-1))
    press(page, "ArrowDown")
    expect(page.get_by_role("img", name="The image")).to_be_visible()


def test_outcomes_open_with_no_kernel(open_page, tmp_path, serious_faults):
    v = flow.Variable(0)
    found = flow.explore([v.assign(1), v.assign(2)], then=v)
    ExplorationView(found).save_html(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    for outcome, result in [(1, 1), (0, 2)]:
        page.get_by_role("button", name=f"Step through outcome {outcome}").click()
        page.keyboard.press("End")
        expect(page.get_by_role("status")).to_contain_text(f"with the result {result}")
    assert not serious_faults(page)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_no_serious_fault_with_everything_open(saved, serious_faults, theme):
    batch = pipeline()
    page = saved(flow.step(flow.map_fn(flow.square, batch), runs=2, position=70), theme)
    find(page, "Square")
    press(page, "b", "?", "/", "e")
    assert not serious_faults(page)
