"""The `dataflow` command. Each module here adds one of its subcommands."""

import argparse
import sys
from collections.abc import Sequence

from dataflow.command import grade, handout, lab, pages, refresh, run


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("dataflow", description="Watch a dataflow graph run.")
    commands = parser.add_subparsers(dest="command", required=True)
    for module in (lab, run, pages, refresh, handout, grade):
        module.add_command(commands)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    given = parser.parse_args(lab.set_options_apart(arguments))
    try:
        given.run(given)
    except Exception as error:
        # Only an `OpError` and what `mistake` makes have a cause. Anything else is the kit's bug.
        if not (hasattr(error, "cause") or isinstance(error, OSError)):
            raise
        lines = [getattr(error, "cause", str(error)), fix := getattr(error, "fix", "")]
        sys.exit("dataflow: " + "\n  Fix: ".join(lines if fix else lines[:1]))
