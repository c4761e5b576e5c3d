"""The settings of `executor=slurm`. conf/executor/slurm.yaml holds the defaults."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from evalkit.schema import Count, OneOrMore, Positive

Name = Annotated[str, Field(pattern=r"^[\w.,:@+-]+$")]
"""Safe in a job's script."""


@dataclass(frozen=True, kw_only=True)
class SlurmJobs:
    name: Literal["slurm"]
    workers: Annotated[Count, Field(le=10_000)]
    cores: Count
    gb_per_core: Positive
    hours: Positive
    partition: Name | None
    account: Name | None
    interface: Name | None
    directives: OneOrMore[Annotated[str, Field(pattern=r"^-[^\n]*$")]]
    setup: OneOrMore[str]
    wait: Positive
