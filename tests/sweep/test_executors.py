"""A real Dask scheduler with two worker processes, on loopback."""

import contextlib
import dataclasses
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster, Security

import evalkit
from evalkit.errors import EvalkitError
from evalkit.execution.needs import Needs, Origin, settle
from evalkit.sweep.plan import needs_of, plan_run
from tests.sweep.disturbances import DECODING, TRAINING, in_session, is_alive, kill_session, until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclasses.dataclass
class Cluster:
    folder: Path
    started: list = dataclasses.field(default_factory=list)

    @property
    def executor(self):
        tls = {"ca_file": self.folder / "key.pem", "cert": self.folder / "key.pem"}
        return {"name": "dask", "scheduler_file": self.folder / "scheduler.json", "tls": tls}

    def start(self, role, *options, **environment):
        tls = [word for option in ("ca-file", "cert", "key") for word in (f"--tls-{option}", "key.pem")]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *tls, *options]
        command += ["--protocol", "tls", "--scheduler-file", "scheduler.json"]
        environment = os.environ | {"TMPDIR": str(self.folder), **environment}
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True)
        )
        return self.started[-1]

    def client(self):
        key = str(self.folder / "key.pem")
        security = Security(tls_ca_file=key, tls_client_cert=key)
        return Client(scheduler_file=self.folder / "scheduler.json", security=security)

    def await_workers(self, count):
        with self.client() as client:
            until(lambda: len(client.nthreads()) == count)

    def add_worker(self, *options, **environment):
        """On a busy machine, Dask sometimes drops a new worker's TLS stream, and that worker exits."""
        with self.client() as client:
            wanted, worker = len(client.nthreads()) + 1, self.start("worker", *options, **environment)
            until(lambda: len(client.nthreads()) == wanted or worker.poll() is not None)
        if worker.poll() is None:
            return worker
        assert len(self.started) < 10, "Workers keep exiting."
        return self.add_worker(*options, **environment)

    def task_processes(self):
        """All that the workers have started for runs: users' code and Kaldi too."""
        found = []
        for process in (each for leader in self.started for each in in_session(leader)):
            with contextlib.suppress(psutil.NoSuchProcess):
                if not any(
                    word in " ".join(process.cmdline()) for word in ("distributed.cli", "multiprocessing")
                ):
                    found.append(process)
        return found


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its workers have two threads each, are daemons under a nanny, and start in a folder of their own."""
    made, security = Cluster(tmp_path_factory.mktemp("cluster")), Security.temporary()
    (made.folder / "key.pem").write_text(security.tls_client_key + security.tls_client_cert)
    try:
        made.start("scheduler", "--port", "0")
        made.add_worker("--nthreads", "2")
        made.add_worker("--nthreads", "2")
        yield made
    finally:
        for process in made.started:
            kill_session(process)


def test_a_cluster_trains_the_same_model_and_stores_the_same_cells(bench, cluster):
    bench.close_gate(TRAINING)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(bench.run, executor=cluster.executor)
        try:
            assert bench.halted(TRAINING, lambda: not running.done()) in cluster.task_processes()
        finally:
            bench.open_gate(TRAINING)
        assert running.result() == bench.undisturbed
    until(lambda: not cluster.task_processes())
    assert sorted(path.name for path in bench.cache.iterdir()) == [".users", "cells", "models"]


def test_users_code_runs_from_the_runs_folder_and_is_loaded_anew_for_each_run(bench, cluster):
    source = "def gain(samples, rate):\n    return samples * {} * len(open('x').read())"
    Path("x").write_text("x")
    common = {"recognizers": [], "enhancers": ["mine.py:gain"], "snrs": [5], "limit": 1}
    address = json.loads((cluster.folder / "scheduler.json").read_text())["address"]
    by_address = cluster.executor | {"scheduler_file": None, "address": address}
    found = []
    for gain in ("0.5", "0.25"):
        Path("mine.py").write_text(source.format(gain))
        found.append(bench.run(executor=by_address, **common))
        until(lambda: not cluster.task_processes())
    assert found[0] != found[1] == bench.run(cache="other", **common)


def dask_worker_of(program):
    """Between them are the task's process and its template."""
    return program.parents()[2]


def test_a_killed_dask_worker_costs_nothing_but_time(bench, cluster):
    bench.copy("models")
    bench.close_gate(DECODING)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(bench.run, executor=cluster.executor)
        try:
            halted = bench.halted(DECODING, lambda: not running.done())
            assert halted in cluster.task_processes()
            dask_worker_of(halted).kill()
            until(lambda: not is_alive(halted))
        finally:
            bench.open_gate(DECODING)
        assert running.result() == bench.undisturbed
    cluster.await_workers(2)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ending_a_run_ends_its_tasks(bench, cluster, number):
    bench.copy("models")
    process, halted = bench.halt(DECODING, executor=cluster.executor, limit=1, snrs=[15])
    process.send_signal(number)
    process.wait()
    until(lambda: not is_alive(halted))
    if number == signal.SIGTERM:
        until(lambda: not cluster.task_processes())
        assert "Traceback" not in bench.said()
    for idle in cluster.task_processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            idle.kill()


def test_a_worker_with_other_code_is_refused_before_training(bench, cluster):
    other = bench.folder / "other" / "evalkit"
    shutil.copytree(Path(evalkit.__file__).parent, other, ignore=shutil.ignore_patterns("*.flac", "*.nb?"))
    (other / "patch.py").write_text("GAIN = 2")
    stranger = cluster.add_worker("--no-nanny", "--nthreads", "1", PYTHONPATH=str(other.parent))
    try:
        with pytest.raises(EvalkitError, match=r"(?s)1 problem.*it has evalkit .*code .*, but this run has"):
            bench.run(executor=cluster.executor)
    finally:
        kill_session(stranger)
        cluster.await_workers(2)
    assert not (bench.cache / "models").exists()


def test_a_worker_names_all_that_it_cannot_see(bench):
    plan = plan_run(bench.config())
    needs = needs_of(plan.folds[0], plan.grid)
    assert plan.grid[0].utterances[0].audio.path in needs.files["audio"]
    (audio := bench.folder / "a.wav").write_text("four")
    (token := bench.cache / "token").mkdir(parents=True)
    origin = Origin.here(Needs(bench.cache, {**needs.files, "audio": [audio]}), token)
    assert settle(origin) is None
    token.rmdir()
    audio.write_text("another")
    shutil.rmtree(bench.folder / "kaldi")
    why = settle(dataclasses.replace(origin, working_folder=bench.folder / "gone"))
    for thing in (
        "the working folder",
        f"the cache, {bench.cache}",
        f"the same audio: {audio}",
        "same Kaldi",
    ):
        assert thing in why


def test_a_cluster_without_workers_is_given_up_on(run):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **options) as empty,
        pytest.raises(EvalkitError, match="no worker for 2 s"),
    ):
        run(executor={"name": "dask", "address": empty.scheduler_address, "wait": 2})


def test_a_scheduler_that_does_not_answer_is_named(run):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(EvalkitError, match=f"Cannot connect to the Dask scheduler of {address}"):
            run(executor={"name": "dask", "address": address, "wait": 0.5})


@pytest.mark.parametrize(
    ("executor", "message"),
    [
        ("dask", "needs either executor.address"),
        ({"name": "dask", "adress": "x"}, "Did you mean 'address'"),
        ({"name": "dask", "scheduler_file": "none.json"}, "none.json does not exist"),
        ({"name": "slurm", "partition": "a\nb"}, "partition="),
        ("slurm", "needs sbatch on the PATH"),
    ],
)
def test_bad_settings_are_refused(run, monkeypatch, executor, message):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EvalkitError, match=message):
        run(executor=executor)


def test_without_the_extra_the_message_names_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EvalkitError, match=r"install '.\[cluster\]"):
        run(executor="dask")


SLURM = {"name": "slurm", "workers": 1, "cores": 2, "interface": "lo", "partition": "short", "hours": 1.5}


@pytest.fixture
def slurm(bench, monkeypatch):
    """Stand-ins for Slurm's two commands, which run the real job script on this machine."""

    def install(**scripts):
        (bench.folder / "bin").mkdir()
        for name, script in scripts.items():
            (bench.folder / "bin" / name).touch(mode=0o755)
            (bench.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        monkeypatch.setenv("PATH", f"{bench.folder / 'bin'}:{os.environ['PATH']}")

    return install


def test_slurm_jobs_listen_only_with_tls_and_are_cancelled_with_the_run(bench, slurm):
    slurm(
        sbatch='cp "$1" job.sh; bash job.sh > job.log 2>&1 & echo "Submitted batch job $!"',
        scancel='echo "$1" >> cancelled',
    )
    bench.copy("models")
    process, halted = bench.halt(DECODING, executor=SLURM, limit=1, snrs=[15])
    assert {"#SBATCH -p short", "#SBATCH -t 90", "#SBATCH --mem=4096M"} < set(
        Path("job.sh").read_text().split("\n")
    )
    (key,) = bench.cache.glob("*/key.pem")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]
    ports = [
        each.laddr
        for owner in (psutil.Process(process.pid), dask_worker_of(halted))
        for each in owner.net_connections()
        if each.status == psutil.CONN_LISTEN
    ]
    assert [port.ip for port in ports] == ["127.0.0.1"] * 2
    assert all(f"tls://127.0.0.1:{port.port}" in Path("job.log").read_text() for port in ports)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    until(lambda: not in_session(process))
    assert len(Path("cancelled").read_text().split()) == 1
    assert not key.exists()
    assert "Traceback" not in bench.said()


def test_slurms_refusal_is_passed_on(bench, slurm):
    slurm(sbatch="echo 'sbatch: error: invalid partition specified: short' >&2; exit 1", scancel="")
    with pytest.raises(EvalkitError, match="Slurm refused the job: sbatch: error: invalid partition"):
        bench.run(executor=SLURM)
