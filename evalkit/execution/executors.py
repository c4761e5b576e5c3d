"""Where tasks run: the settings of `executor`, and how each kind starts its workers."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import loky

from evalkit.errors import EvalkitError, unknown_name
from evalkit.execution.needs import Needs
from evalkit.execution.pool import Pool
from evalkit.execution.slurm_jobs import SlurmJobs
from evalkit.execution.workers import Workers
from evalkit.extras import require_extra
from evalkit.locations import existing
from evalkit.schema import Positive, parse

_CONNECT_SECONDS = 30


@dataclass(frozen=True)
class LocalExecutor:
    name: Literal["local"] = "local"

    @contextlib.contextmanager
    def start(
        self, jobs: int, needs: Needs | None = None, preload: Callable[[], object] | None = None
    ) -> Iterator[Workers]:
        threads = ThreadPoolExecutor(jobs)
        with threads, contextlib.closing(Pool()) as processes:
            if preload:
                threads.submit(processes.preload, preload)
            yield Workers(lambda: jobs, lambda task: threads.submit(processes.call, task))


@dataclass(frozen=True)
class Tls:
    ca_file: Path
    cert: Path
    key: Path | None = None
    """Default: in the file `cert`."""


@dataclass(frozen=True, kw_only=True)
class DaskExecutor:
    """conf/executor/dask.yaml holds the defaults."""

    name: Literal["dask"]
    address: str | None
    scheduler_file: Path | None
    tls: Tls | None
    wait: Positive

    def check(self) -> None:
        require_extra("cluster", f"executor={self.name}", "distributed")
        if (self.address is None) == (self.scheduler_file is None):
            raise EvalkitError(
                "executor=dask needs either executor.address=tcp://HOST:PORT or executor.scheduler_file=PATH."
            )
        self._client_options()

    @contextlib.contextmanager
    def start(self, jobs: int, needs: Needs) -> Iterator[Workers]:
        from evalkit.execution.cluster import cluster_workers, connect

        with (
            connect(self.address or self.scheduler_file, **self._client_options()) as client,
            cluster_workers(client, needs, self.wait) as workers,
        ):
            yield workers

    def _client_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"address": self.address, "timeout": min(self.wait, _CONNECT_SECONDS)}
        if self.scheduler_file:
            # Dask would wait for the file for ever.
            options["scheduler_file"] = str(existing(self.scheduler_file, "executor.scheduler_file"))
        if self.tls:
            files = {
                key: str(existing(path, f"executor.tls.{key}"))
                for key, path in vars(self.tls).items()
                if path
            }
            options["security"] = {
                "require_encryption": True,
                "tls_ca_file": files["ca_file"],
                "tls_client_cert": files["cert"],
                "tls_client_key": files.get("key"),
            }
        return options


@dataclass(frozen=True, kw_only=True)
class SlurmExecutor(SlurmJobs):
    def check(self) -> None:
        require_extra("cluster", f"executor={self.name}")
        for program in ("sbatch", "scancel"):
            if not shutil.which(program):
                raise EvalkitError(
                    f"executor=slurm needs {program} on the PATH. Run on a host that submits jobs."
                )

    def start(self, jobs: int, needs: Needs) -> contextlib.AbstractContextManager[Workers]:
        from evalkit.execution.slurm import slurm_workers

        return slurm_workers(self, needs)


Executor = LocalExecutor | DaskExecutor | SlurmExecutor
_KINDS: dict[str, type[Executor]] = {"local": LocalExecutor, "dask": DaskExecutor, "slurm": SlurmExecutor}


def plan_executor(settings: Mapping[str, Any]) -> Executor:
    name = str(settings.get("name", "local"))
    if name not in _KINDS:
        raise unknown_name("executor", name, _KINDS)
    executor: Executor = parse(_KINDS[name], settings, f"executor={name}")
    if not isinstance(executor, LocalExecutor):
        executor.check()
    return executor


def job_count(jobs: int | None) -> int:
    return jobs or loky.cpu_count()
