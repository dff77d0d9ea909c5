"""`@flow.function`: ordinary Python, built as dataflow. Start at `function.py`.

Once for each function, its text is rewritten:

    sources     finds the text, and compiles the new code
    jumps       turns `break`, `continue` and `return` into flags
    liveness    works out which names are read later
    rewriting   turns each `if`, loop and call into a call to a rule

In each call, the new code builds ops:

    build       the rules, which choose between Python and the graph
    builtins    `range`, `len`, `print` and the like, for tensors
    graphs      builds a block as a cond or a loop, on the function's `names`
    changes     refuses what a block changes besides those names
    aliases     refuses a change to a list that a branch or a loop chose
    keys        refuses a tensor as a key where its value would matter
    effects     adds the control edges that keep effects in order
    frames      keeps the records in `calls`, which the stepper shows
"""
