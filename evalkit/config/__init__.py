"""The settings of a run: their schema, their one merge, and the inputs that they name."""
