"""Reads tables as people save them.

`formats` turns a file into `text`, whose first lines are a sample of `records`. From those, `block`
finds the rows and `layout` their header. `body` lets Polars parse all rows straight to numbers; if
any line is not clean, it keeps every cell as text, and `skipping` removes lines that are not rows.
`table` names the columns, `values` converts them, and `rows` gives a command its data, with
`anomalies`.
"""

from importlib.util import find_spec

if not all(map(find_spec, ["polars", "python_calamine"])):
    raise ImportError('reading tables needs an extra: pip install "nbtrain[tables]"')
