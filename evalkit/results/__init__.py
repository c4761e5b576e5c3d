"""The stored format of a run, and its results as tables: load, join, pool and compare."""
