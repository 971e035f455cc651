"""One module per subject, with a function `rows()` that yields `Row`s.

The module's docstring is printed above its table in docs/benchmarks.md, so it states the method.
"""
