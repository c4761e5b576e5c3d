"""Atomic writes, folders that are built once, keys, and pruning."""
