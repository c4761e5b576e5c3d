"""Load users' functions, classes and commands, and run them where they cannot hurt a sweep."""
