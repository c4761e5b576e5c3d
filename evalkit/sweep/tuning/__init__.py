"""Search an enhancer's parameters on development speakers."""
