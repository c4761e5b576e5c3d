"""A Dask cluster of Slurm jobs, whose every port wants this run's own TLS key."""

import contextlib
import math
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Scheduler, Security, Worker

from evalkit.errors import EvalkitError
from evalkit.execution.cluster import cluster_workers, connect
from evalkit.execution.endings import last_lines
from evalkit.execution.needs import Needs
from evalkit.execution.slurm_jobs import SlurmJobs
from evalkit.execution.workers import ExecutorError, Workers
from evalkit.storage.held_folders import held_folder

_ROLES = ("client", "scheduler", "worker")


class _WithoutHttp:
    """Even without a dashboard, Dask serves logs and metrics over plain HTTP, and has no switch for that."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


class PrivateScheduler(_WithoutHttp, Scheduler):
    pass


class PrivateWorker(_WithoutHttp, Worker):
    pass


class _Job(SLURMJob):
    def __init__(self, *arguments: Any, refusals: list[str], security: object, **options: Any) -> None:
        # dask-jobqueue would put the key's path into the script unquoted, so `_cluster` adds it.
        super().__init__(*arguments, **options)
        self._refusals = refusals

    async def _submit_job(self, script: str) -> str:
        """A refusal is noted, since an error raised here would be lost in Dask's event loop."""
        try:
            return await super()._submit_job(script)
        except (OSError, RuntimeError) as error:
            self._refusals.append(str(error).rpartition("stderr:")[2].strip())
            return ""

    def _job_id_from_submit_output(self, output: str) -> str | None:
        return super()._job_id_from_submit_output(output) if output else None


@contextlib.contextmanager
def slurm_workers(settings: SlurmJobs, needs: Needs) -> Iterator[Workers]:
    refusals: list[str] = []
    with (
        held_folder(needs.cache) as folder,
        _cluster(settings, folder, refusals) as cluster,
        connect("the Slurm jobs", address=cluster.scheduler_address, security=cluster.security) as client,
    ):

        def tend() -> None:
            if refusals and not client.nthreads():
                raise ExecutorError(f"Slurm refused the job: {refusals[-1]}")
            # This also replaces jobs that have ended, as at their time limit.
            cluster.scale(jobs=settings.workers)

        def advice() -> str:
            logs = sorted(folder.glob("*.log"), key=lambda path: path.stat().st_mtime)
            if not logs:
                return (
                    "No Slurm job has started, or none can write to the cache. See squeue, and executor.wait."
                )
            said = last_lines(logs[-1].read_text(errors="replace"))
            return f"Slurm job {logs[-1].stem} started, but did not join. See executor.interface.{said}"

        with cluster_workers(client, needs, settings.wait, tend, advice) as workers:
            yield workers


def _cluster(settings: SlurmJobs, folder: Path, refusals: list[str]) -> SLURMCluster:
    key = _new_key(folder)
    files = {f"tls_{role}_{part}": key for role in _ROLES for part in ("cert", "key")}
    tls = [f"--tls-{option} {shlex.quote(key)}" for option in ("ca-file", "cert", "key")]
    log = str(folder).replace("%", "%%") + "/%j.log"
    try:
        return SLURMCluster(
            job_cls=_Job,  # type: ignore[arg-type]
            refusals=refusals,
            job_name="evalkit",
            queue=settings.partition,
            account=settings.account,
            cores=settings.cores,
            memory=f"{settings.cores * settings.gb_per_core}GiB",
            job_mem=f"{math.ceil(1024 * settings.cores * settings.gb_per_core)}M",
            walltime=str(math.ceil(60 * settings.hours)),
            job_extra_directives=[f"--output={shlex.quote(log)}", *settings.directives],
            job_script_prologue=list(settings.setup),
            python=shlex.quote(sys.executable),
            # Each thread has a process of its own for its tasks, so one worker a job is enough.
            processes=1,
            nanny=False,
            worker_extra_args=[f"--worker-class {__name__}.{PrivateWorker.__name__} --no-dashboard", *tls],
            interface=settings.interface,
            protocol="tls://",
            security=Security(require_encryption=True, tls_ca_file=key, **files),
            scheduler_cls=PrivateScheduler,
            scheduler_options={"dashboard": False},
        )
    except (RuntimeError, ValueError) as error:
        raise EvalkitError(f"executor=slurm: {error}") from None


def _new_key(folder: Path) -> str:
    """The path of a key and its self-signed certificate, which only this user can read."""
    made, path = Security.temporary(), folder / "key.pem"
    path.touch(mode=0o600)
    path.write_text(made.tls_worker_key + made.tls_worker_cert)
    return str(path)
