"""Published neural enhancers, with their authors' weights."""
