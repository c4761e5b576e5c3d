"""Output folders: one writer at a time, replaced in one step, and with no harm to others' files."""
