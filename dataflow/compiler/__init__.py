"""The compiler: a plan becomes a Python function, with frames as `while` and guards as `if`.

    reads.py        a variable that is read twice in a row is read once
    guards.py       under which predicates each op is live
    statements.py   the shape of a sequential program
    lowering.py     plan -> statements
    shortcuts.py    leaner kernels for what is known; inline.py has the shortest kind
    invariants.py   work in a loop is skipped while its inputs stay the same
    tidying.py      temporaries folded into expressions, and large values freed early
    printing.py     statements -> source text -> a function
    compiled.py     all these stages in turn; errors that name the op
    unrolling/      code that runs often on small arrays -> a flat list of NumPy calls
    native.py       the same text, through numba, for loops over scalars

It begins with the passes of `dataflow.rewrites`, on a copy of the plan. It reads the graph alone,
so gradient graphs and imported graphs compile too.
"""
