"""`dataflow run`: a TensorFlow 1 script, run as `python` would, with the kit as `tensorflow`."""

import argparse
import contextlib
import copy
import functools
import sys
import traceback
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

import dataflow as flow
from dataflow.base.errors import mistake
from dataflow.base.source import is_ours
from dataflow.base.traversal import reachable
from dataflow.compat.importer import as_tensorflow
from dataflow.explain.trace.tracing import trace
from dataflow.runtime.snapshots import snapshot


def add_command(commands: Any) -> None:
    parser = commands.add_parser("run", help="run a TensorFlow 1 script", allow_abbrev=False)
    parser.add_argument("--step", type=Path, metavar="PAGE", help="write a stepper of one run")
    usual = "by default the one that fails, or else the first that is not an initializer"
    parser.add_argument("--run", type=int, metavar="N", dest="number", help=f"which run: {usual}")
    parser.add_argument("script", nargs=argparse.PARSER, help="the script, and its own arguments")
    parser.set_defaults(run=_run)


def _run(given: argparse.Namespace) -> None:
    script, page = Path(given.script[0]).absolute(), given.step and given.step.absolute()
    if given.number is not None and (given.number < 1 or not page):
        raise mistake(ValueError, "--run counts from 1, and goes with --step PAGE.")
    if page and (page.suffix not in (".html", ".htm") or not page.parent.is_dir()):
        cause = f"--step takes an .html file in a folder that exists, not {given.step}."
        raise mistake(ValueError, cause)
    as_tensorflow()
    watcher = page and Watcher(given.number)
    sys.argv, sys.path[0] = given.script, str(script.resolve().parent)
    status = _execute(script.read_bytes(), script)
    if watcher:
        print(f"dataflow: {watcher.write(page, bool(status))}", file=sys.stderr)
    sys.exit(status)


def _execute(source: bytes, script: Path) -> Any:
    """Run the script as the main module, and give its exit status."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(script)
    try:
        exec(compile(source, script, "exec"), vars(main))
    except SystemExit as exit:
        return exit.code
    except BaseException as error:
        # An error that the kit explains is the script's, so the kit's own frames add nothing.
        shown, is_explained = None, hasattr(error, "_render_traceback_")
        for frame, line in reversed([*traceback.walk_tb(error.__traceback__)][1:]):
            if not (is_explained and is_ours(frame)):
                shown = TracebackType(shown, frame, frame.f_lasti, line)
        sys.excepthook(type(error), error.with_traceback(shown), shown)
        return 130 if isinstance(error, KeyboardInterrupt) else 1


class Watcher:
    """Stands in for `Session.run`, and keeps a copy of the state that one run started from."""

    def __init__(self, wanted: int | None) -> None:
        self.wanted, self.count = wanted, 0
        self.picked: Any = None  # a run's number, and a function that gives its trace
        self.failed: Any = None  # the same for the latest run, if it failed
        kind: Any = flow.Session
        self._run, kind.run = kind.run, lambda *args, **more: self.run(*args, **more)

    def run(self, sess: Any, fetches: Any, feed_dict: Any = None, *args: Any, **more: Any) -> Any:
        caller: Any = sys._getframe(2)
        while is_ours(caller) and caller.f_code.co_name in ("evaluate", "call"):  # as in x.eval()
            caller = caller.f_back
        if is_ours(caller) or (self.wanted and self.picked):  # a Saver's runs are not the script's
            return self._run(sess, fetches, feed_dict, *args, **more)
        number = self.count = self.count + 1
        before, self.failed = copy.copy(sess), None
        before.state = snapshot(sess.state)
        try:
            result = self._run(sess, fetches, feed_dict, *args, **more)
        except flow.errors.OpError:
            self.failed = number, _tracer(before, fetches, feed_dict)
            self.picked = self.failed if number == self.wanted else self.picked
            raise
        if number == self.wanted or not (self.wanted or self.picked or _initializes(sess, fetches)):
            self.picked = number, _tracer(before, fetches, feed_dict)
            # Trace now, while its files exist, unless that would print or call the script's code.
            if not any(op.type.startswith(("PyFunc", "Print")) for op in sess.graph.ops):
                self.picked[1]()
        return result

    def write(self, page: Path, script_failed: bool) -> str:
        if not (picked := (script_failed and not self.wanted and self.failed) or self.picked):
            return f"Wrote no page: there is no such run among the script's {self.count}."
        with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
            picked[1]().save_html(page)
        return f"Wrote {page}, which steps through run {picked[0]}."


def _tracer(sess: Any, fetches: Any, feed_dict: Any) -> Any:
    fetches = flow.nest.map_structure(lambda leaf: leaf, fetches)  # the script may change both
    feeds = {key: copy.deepcopy(value) for key, value in (feed_dict or {}).items()}
    return functools.cache(lambda: trace(fetches, feeds, session=sess))


def _initializes(sess: Any, fetches: Any) -> bool:
    """Whether the fetches are only initializers of variables and tables, or groups of those."""
    held, leaves = sess.graph.get_collection, flow.nest.flatten(fetches)
    known = {each.initializer for each in held("variables") + held("local_variables")}
    groups = {op: op.control_inputs for op in sess.graph.ops if op.type == "NoOp"}
    nodes = [sess.graph.as_graph_element(x) if isinstance(x, str) else x for x in leaves]
    found = reachable(nodes, lambda node: groups.get(node, ()))
    return {*found} <= {*known, *held("table_initializer"), *groups}
