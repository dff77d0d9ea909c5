"""`dataflow refresh`: keeping the outputs that are stored in notebooks up to date."""

import argparse
import os
from pathlib import Path
from typing import Any

from dataflow.base.errors import mistake
from dataflow.command.course import has_tag, notebooks_in, read_notebook, write_notebook

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# JupyterLab shows the first line of a folded output, which might give a prediction away.
FOLDED = {"text/html": "This output is folded, so that you can predict it first."}


def add_command(commands: Any) -> None:
    parser = commands.add_parser("refresh", help="run notebooks, and store their new outputs")
    parser.add_argument("paths", nargs="+", type=Path, help="notebooks, or folders of them")
    parser.set_defaults(run=_run)


def _run(given: argparse.Namespace) -> None:
    for notebook in notebooks_in(given.paths):
        refresh(notebook)
        print(f"Refreshed {notebook}", flush=True)


def refresh(path: Path) -> None:
    """Run a notebook from the top and store its outputs. If a cell fails, the file is left alone.

    Widgets are stored as their pictures and text, which are small and show in a fresh clone.
    """
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError
    from nbformat.v4 import new_output

    notebook = read_notebook(path)
    client = NotebookClient(
        notebook,
        resources={"metadata": {"path": path.parent}},
        coalesce_streams=True,
        record_timing=False,
        store_widget_state=False,
    )
    try:
        client.execute(env=os.environ | {"DATAFLOW_STATIC": "stills"})
    except CellExecutionError as error:
        raise mistake(ValueError, f"{path} is unchanged. {error}") from None
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info.pop("version", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(_WIDGET_VIEW, None)
        if has_tag(cell, "hide-output") and cell.get("outputs"):
            cell.outputs.insert(0, new_output("display_data", FOLDED))
    write_notebook(notebook, path)
