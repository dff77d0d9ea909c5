"""Unrolling: code that runs often becomes a flat list of NumPy calls, on arrays that are made once.

On small arrays, most of a run's time goes on all that surrounds the arithmetic: counting
iterations, pushing and popping, working out shapes, and making each result's array. All of that is
the same in every run with the same shapes. So it is done once, and only the arithmetic is kept.

    finding.py     which statements can be unrolled: a stretch
    kept.py        when a stretch is unrolled, and what a session keeps
    stretch.py     the stages below, and falling back to the ordinary statements
    steps.py       the list's entries, and the places in memory that they read and write
    stand_ins.py   objects that take the part of arrays, and write the list as they are used
    recording.py   a stretch is run on stand-ins
    batching.py    like steps on small arrays become one step on a larger array
    buffers.py     the places get real memory, which is used again once its value is dead

The results are the same bit for bit. If anything is unusual, such as an error, the ordinary
statements run instead.
"""
