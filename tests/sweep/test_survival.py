"""Each test disturbs a run through real Kaldi, and ends with the numbers of an undisturbed one."""

import contextlib
import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalkit.errors import EvalkitError
from evalkit.results.store import read_cells, read_run
from evalkit.storage.pruning import prune
from evalkit.sweep.run import run_sweep
from kaldi_bridge import KaldiError
from kaldi_bridge.runner import Runner
from tests.sweep.disturbances import DECODING, TRAINING, in_session, is_alive, kill_session, until


def log_of(bench, name="out"):
    return (bench.folder / name / "log.txt").read_text()


def test_the_undisturbed_run_recognises_some_words_and_misses_others(bench):
    bench.copy("models", "cells")
    assert bench.run() == bench.undisturbed
    heard = [
        cell.recognitions["gmm"] for cell in read_cells(bench.folder / "out", read_run(bench.folder / "out"))
    ]
    assert 0 < sum(sum(each.substitutions + each.deletions) for each in heard) < sum(heard[0].words)
    assert bench.calls(TRAINING) == bench.calls(DECODING) == 0


@pytest.mark.parametrize(
    ("program", "send", "number"),
    [
        (DECODING, os.killpg, signal.SIGINT),  # As a terminal sends it.
        (TRAINING, os.kill, signal.SIGTERM),
    ],
)
def test_an_interrupted_run_leaves_no_process_and_no_temporary_file(bench, program, send, number):
    if program == DECODING:
        bench.copy("models")
    # Tests may themselves run in the background, where Ctrl-C is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process, halted = bench.halt(program, jobs=2)
    finally:
        signal.signal(signal.SIGINT, previous)
    send(process.pid, number)
    assert process.wait() == 128 + number
    until(lambda: not in_session(process))
    assert not is_alive(halted)
    assert "Interrupted" in bench.said()
    assert "Traceback" not in bench.said()
    assert not list(bench.temporary.iterdir())
    bench.open_gate(program)
    assert bench.run() == bench.undisturbed


def test_after_kill_9_training_goes_on_at_its_stage_beside_the_orphans(bench):
    process, halted = bench.halt(TRAINING)
    process.kill()
    process.wait()
    assert is_alive(halted)
    bench.open_gate(TRAINING)
    assert bench.run() == bench.undisturbed
    assert log_of(bench).count(": mono") == 1
    assert not list(bench.cache.rglob("*.partial"))


def test_after_kill_9_in_decoding_workers_clear_up_and_finished_work_is_kept(bench):
    bench.copy("models")
    bench.run(snrs=["clean"])
    process, _ = bench.halt(DECODING)
    assert list(bench.temporary.iterdir())
    process.kill()
    until(lambda: not in_session(process))
    assert not list(bench.temporary.iterdir())
    bench.open_gate(DECODING)
    assert bench.run() == bench.undisturbed
    assert "Cells decoded: 1. Taken from the cache: 1." in log_of(bench)


def test_the_next_run_reclaims_what_killing_every_process_left(bench):
    bench.copy("models")
    process, _ = bench.halt(DECODING)
    # Stopped first, so that none of them can clear up after another.
    for each in in_session(process):
        with contextlib.suppress(ProcessLookupError):
            os.kill(each.pid, signal.SIGKILL if each.name() == "sh" else signal.SIGSTOP)
    kill_session(process)
    assert list(bench.temporary.iterdir())
    bench.open_gate(DECODING)
    assert bench.run() == bench.undisturbed
    assert not list(bench.temporary.iterdir())


def test_a_killed_worker_is_replaced_and_takes_its_kaldi_with_it(bench):
    bench.copy("models")
    bench.close_gate(DECODING)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(bench.run)
        try:
            halted = bench.halted(DECODING, lambda: not running.done())
            halted.parent().kill()
            until(lambda: not is_alive(halted))
        finally:
            bench.open_gate(DECODING)
        assert running.result() == bench.undisturbed


def test_a_killed_decoder_fails_its_cell_and_leaves_its_log(bench):
    bench.copy("models")
    bench.close_gate(DECODING)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run_sweep, bench.config())
        try:
            bench.halted(DECODING, lambda: not running.done()).kill()
        finally:
            bench.open_gate(DECODING)
        (failure,) = running.result().run.failures
    assert "signal 9" in failure.message
    assert DECODING in Path(failure.message.rpartition("Log: ")[2]).read_text()
    assert bench.run() == bench.undisturbed


class Disk:
    """A small tmpfs in a mount namespace of its own, reached through the process that holds it."""

    def __init__(self, bench):
        place = bench.folder / "disk"
        place.mkdir()
        mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec sleep 600'
        if not shutil.which("unshare"):
            pytest.skip("cannot mount a tmpfs")
        holder = bench.start(["unshare", "-Urm", "sh", "-c", mount, place], "disk")
        until(lambda: "mounted" in bench.said("disk") or holder.poll() is not None)
        if holder.poll() is not None:
            pytest.skip(f"cannot mount a tmpfs: {bench.said('disk')}")
        self.path = Path(f"/proc/{holder.pid}/root{place}")

    def leave(self, room):
        (self.path / "filler").unlink(missing_ok=True)
        (self.path / "filler").write_bytes(bytes(shutil.disk_usage(self.path).free - room))

    def make_room(self):
        (self.path / "filler").unlink()


def test_a_disk_that_fills_again_and_again_in_training_spoils_nothing(bench):
    disk = Disk(bench)
    for room in (0, 200_000, 600_000, 400_000):
        disk.leave(room)
        with pytest.raises(EvalkitError, match=r"(?s)A disk is full.*Make room"):
            bench.run(cache=disk.path / "cache")
    disk.make_room()
    assert bench.run(cache=disk.path / "cache") == bench.undisturbed


@pytest.mark.parametrize("place", ["cache", "out", "temporary folder"])
def test_a_full_disk_stops_decoding_with_a_message(bench, place, monkeypatch, capfd):
    disk = Disk(bench)
    bench.copy("models")
    changes = {} if place == "temporary folder" else {place: disk.path / place}
    if place == "cache":
        shutil.copytree(bench.cache, disk.path / place)
    if place == "temporary folder":
        monkeypatch.setattr("tempfile.tempdir", str(disk.path))
    disk.leave(4096)
    with pytest.raises(EvalkitError, match=r"(?s)A disk is full.*Make room"):
        bench.run(**changes)
    assert "Traceback" not in capfd.readouterr().err
    disk.make_room()
    assert bench.run(**changes) == bench.undisturbed


def test_a_program_that_ignores_a_full_disk_is_not_believed(bench, kaldi):
    disk = Disk(bench)
    runner = Runner(kaldi, disk.path, "Printing")
    graph = next(bench.undisturbed_cache.glob("models/graph-*/HCLG.fst"))
    runner.link("graph", graph)
    assert len(runner.run("print", "fstprint graph")) > 8192
    disk.leave(4096)  # fstprint then exits with 0.
    with pytest.raises(KaldiError, match="No space left"):
        runner.run("print", "fstprint graph")


def test_a_limit_on_file_size_gives_a_message(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    bench.copy("models")
    assert bench.start(bench.command(), preexec_fn=limit).wait() == 2
    assert "A disk is full" in bench.said()
    assert "Traceback" not in bench.said()
    assert bench.run() == bench.undisturbed


def cut(path, share=0.5):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def test_damaged_cells_are_made_again(bench):
    bench.copy("models", "cells")
    for index, path in enumerate(sorted(bench.cache.glob("cells/*/*.z"))):
        if index % 3:
            cut(path, index % 3 / 2 - 0.5)
        else:
            # Still JSON, and of the same length.
            path.write_bytes(path.read_bytes().replace(b"e", b"E", 1).replace(b"1", b"2", 1))
    assert bench.run() == bench.undisturbed


def swap_two_words(path):
    path.write_text(path.read_text().replace("one", "\0").replace("two", "one").replace("\0", "two"))


@pytest.mark.parametrize(
    ("file", "damage"),
    [("gmm-*/final.mdl", cut), ("graph-*/words.txt", swap_two_words)],
)
def test_a_damaged_model_is_made_again(bench, file, damage):
    bench.copy("models")
    damage(path := next(bench.cache.glob(f"models/{file}")))
    assert bench.run() == bench.undisturbed
    assert f"{path} is damaged" in log_of(bench)


def test_a_truncated_figure_is_drawn_again(bench, run):
    def figures():
        out = run(cache=bench.cache, snrs=[10, 0], report=True).out
        return {path.name: path.read_bytes() for path in out.glob("figures/*.png")}

    whole = figures()
    assert whole
    for path in bench.cache.glob("figures/*"):
        cut(path)
    assert figures() == whole


def test_two_runs_at_once_train_once_and_pruning_disturbs_neither(bench):
    bench.close_gate(TRAINING)
    first = bench.start(bench.command("first"), "first")
    bench.halted(TRAINING, lambda: first.poll() is None)
    with ThreadPoolExecutor(1) as thread:
        second = thread.submit(bench.run)
        try:
            until(lambda: second.done() or (Path("out/log.txt").exists() and "Waiting" in log_of(bench)))
            assert prune(bench.cache).in_use == ["decoded", "leftovers"]
        finally:
            bench.open_gate(TRAINING)
        until(lambda: prune(bench.cache) and second.done())
        assert second.result() == bench.undisturbed
    assert first.wait() == 0
    assert read_run(bench.folder / "first").cells == bench.undisturbed[0]
    assert ": mono" in log_of(bench, "first")
    assert ": mono" not in log_of(bench)
