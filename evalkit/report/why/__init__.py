"""An explanation as a reader meets it: in words, in tables, and with its utterances to see and hear."""
