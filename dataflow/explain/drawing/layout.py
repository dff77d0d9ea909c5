"""Graphviz, in a child process: in ours, a crash would kill the kernel and Ctrl-C be ignored.

Starting the child takes ten times as long as placing a small graph, so one child serves every
request, a line of JSON each way. It ends when we do, since its input then closes.

Python in a browser has no child processes. There, the page supplies Graphviz in WebAssembly.
"""

import atexit
import contextlib
import functools
import json
import subprocess
import sys
import threading

TIME_LIMIT = 20  # seconds
_FIX = "Fold some boxes, or draw only what one tensor needs: flow.show(tensor)."
_CHILD = """
import json, signal, sys, pygraphviz
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin:
    dot, format = json.loads(line)
    try:
        answer = pygraphviz.AGraph(string=dot).draw(format=format, prog="dot").decode(), ""
    except Exception as error:
        answer = "", str(error).strip() or type(error).__name__
    print(json.dumps(answer), flush=True)
"""


class LayoutError(RuntimeError):
    """Graphviz could not place a graph."""


class _Graphviz:
    """The child process. It is started when it is needed, and again after any mishap."""

    def __init__(self) -> None:
        self.child: subprocess.Popen[str] | None = None
        self.lock = threading.Lock()
        atexit.register(self.stop)

    def start(self) -> subprocess.Popen[str]:
        if not self.child or self.child.poll() is not None:
            self.stop()
            # -P keeps the notebook's folder, which may have a `random.py`, off the child's path.
            command, pipe = [sys.executable, "-P", "-c", _CHILD], subprocess.PIPE
            self.child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
            )
        return self.child

    def ask(self, request: str) -> str:
        child, answer, late = self.start(), "", threading.Event()
        assert child.stdin and child.stdout

        def give_up() -> None:
            late.set()
            child.kill()

        timer = threading.Timer(TIME_LIMIT, give_up)
        timer.start()
        try:
            with contextlib.suppress(OSError):  # the child has died
                print(request, file=child.stdin, flush=True)
                answer = child.stdout.readline()
        finally:
            timer.cancel()
            timer.join()
            if not answer:  # after Ctrl-C too, or the next request would get this one's answer
                self.stop()
        if late.is_set():
            raise LayoutError(f"Laying out this graph took over {TIME_LIMIT} s. {_FIX}")
        return answer

    def stop(self) -> None:
        child, self.child = self.child, None
        if child:
            with contextlib.suppress(OSError), child:  # which closes its pipes
                child.kill()


_graphviz = _Graphviz()


def prepare() -> None:
    """Start the child now, so that it loads Graphviz while we do other work."""
    if sys.platform != "emscripten":
        with _graphviz.lock:
            _graphviz.start()


def _in_child(dot: str, format: str) -> tuple[str, str]:
    """The layout, or else what went wrong."""
    with _graphviz.lock:
        answer = _graphviz.ask(json.dumps([dot, format]))
    placed, problem = json.loads(answer) if answer else ("", "its process ended")
    return placed, problem


def _in_browser(dot: str, format: str) -> tuple[str, str]:
    import viz_js  # an instance of Viz.js, which the site's `runtime.js` registers

    try:
        return viz_js.renderString(dot, format=format), ""
    except Exception as error:
        return "", str(error)


@functools.lru_cache(maxsize=32)
def layout(dot: str, format: str = "json0") -> str:
    """What Graphviz's `dot` makes of a graph, in one of its text formats."""
    placed, problem = (_in_browser if sys.platform == "emscripten" else _in_child)(dot, format)
    if problem:
        raise LayoutError(f"Graphviz could not lay out this graph ({problem}). {_FIX}")
    return placed
