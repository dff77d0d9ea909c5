"""A widget's JavaScript and CSS as single texts, and as HTML that needs no kernel or network."""

import base64
import functools
import html
import json
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dataflow.base.traversal import dependencies_first
from dataflow.explain.drawing import svg

LONGEST_UNPACKED = 1_000_000  # characters of state
_HERE = Path(__file__).parent
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_COMMENT_OR_INDENT = re.compile(r"^ */\*.*?\*/\n|^ *//[^\n]*\n|^ +", re.MULTILINE | re.DOTALL)


def static_form() -> str:
    """What to show where there will be no kernel: "1" for a site's views, "stills" for pictures."""
    form = os.environ.get("DATAFLOW_STATIC", "")
    return form if form in ("1", "stills") else ""


def read(path: str) -> str:
    """A script or a style sheet, without its comments and indentation."""
    return _COMMENT_OR_INDENT.sub("", (_HERE / path).read_text(encoding="utf-8"))


@functools.cache
def _linked(entry: str) -> str:
    """`js/<entry>.js` and all that it imports as one script, since anywidget takes one text.

    Each module becomes a constant that holds its exports, so its other names stay private.
    """
    source = functools.cache(lambda name: read(f"js/{name}.js"))

    def imports(name: str) -> list[str]:
        return [module for _, module in _IMPORT.findall(source(name))]

    parts = []
    for name in dependencies_first([entry, "standin"], imports):
        exports = ", ".join(found[1] for found in _EXPORT.findall(source(name)))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = $\2;", source(name)))
        parts.append(f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n")
    return "".join(parts)


def script(entry: str) -> str:
    """The module for anywidget. `js/<entry>.js` must export `render({model, el})`."""
    return f"{_linked(entry)}export default $standin.widget(${entry}.render);"


@functools.cache
def styles(*names: str) -> str:
    """The picture's colours and rules, the theme, and then `css/<name>.css` for each name."""
    return svg.styles() + "".join(read(f"css/{name}.css") for name in ("theme", "note", *names))


def _json(state: Mapping[str, Any], attributes: str = "") -> str:
    text = json.dumps(state, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json"{attributes}>{text}</script>'


def _packed(state: Mapping[str, Any]) -> str:
    """The same, compressed if it is long: Jupyter takes its time over every byte of an output."""
    if sum(len(value) for value in state.values() if isinstance(value, str)) < LONGEST_UNPACKED:
        return _json(state)
    data = base64.b64encode(zlib.compress(json.dumps(state).encode(), level=1)).decode()
    return f'<script type="application/zlib">{data}</script>'


def fragment(entry: str, css: str, state: Mapping[str, Any], key: str = "") -> str:
    """HTML that shows the view `entry` from `state`, and links to the widget `key` if it can."""
    code = _linked(entry)
    version = zlib.crc32(code.encode())
    # The style and the module are the same for all widgets of a view, so a page needs each once.
    return (
        f"<style data-dataflow>{css}</style>"
        f'<div data-dataflow-view="{entry}" data-script="{version}" data-key="{key}"></div>'
        f'{_packed(state)}<script type="module" data-dataflow>\n'
        f"{code}$standin.mountAll('{version}', ${entry}.render);\n</script>"
    )


def image(picture: str, description: str) -> str:
    """A picture in the one form that JupyterLab shows in a notebook that it does not trust."""
    data = base64.b64encode(picture.encode()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/svg+xml;base64,{data}">'


def hidden_still(still: str, key: str, changes: Mapping[str, Any]) -> str:
    """HTML that shows `still` only where styles and scripts are removed, and holds `changes`."""
    hide = ".df-still,.jp-OutputArea-child:has(>*>.df-still){display:none}"
    data = _json(changes, f' data-changes="{key}"')
    return f'<style>{hide}</style><div class="df-still">{still}</div>{data}'


def document(title: str, body: str) -> str:
    """A whole page, which follows the reader's light or dark setting."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{html.escape(title)}</title></head><body class="df-page" data-theme="auto">'
        f"<main><h1>{html.escape(title)}</h1>{body}</main></body></html>"
    )
