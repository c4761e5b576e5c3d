"""CPU time, which varies less than wall time on a busy machine."""

import resource


def cpu_seconds(own: bool = True) -> float:
    """Of finished children, and if `own` of this process."""
    spenders = [resource.RUSAGE_CHILDREN, *[resource.RUSAGE_SELF] * own]
    return sum(sum(resource.getrusage(each)[:2]) for each in spenders)
