"""Where work runs: one supervised process, on this machine or a cluster, and for users' code."""
