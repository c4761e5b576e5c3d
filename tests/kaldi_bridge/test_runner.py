import os
import signal
import threading

import pytest

from kaldi_bridge import KaldiError, find_kaldi, installed_kaldi
from kaldi_bridge.install import install_package
from kaldi_bridge.locate import install_cuda_kaldi
from kaldi_bridge.parallel import choose_mapper, run_shards
from kaldi_bridge.runner import Runner, running


@pytest.fixture
def runner(kaldi, tmp_path):
    return Runner(kaldi, tmp_path, "Copying")


def test_a_failure_names_the_stage_the_log_and_kaldis_error(runner):
    with pytest.raises(KaldiError, match=r"(?s)Copying failed: copy-feats .*ERROR .*absent.*step\.log"):
        runner.run("step", "copy-feats ark:absent ark:-", "add-deltas ark:- ark:-", stdin=bytes(10**6))


def test_a_crash_names_the_signal(runner):
    def crash():
        running[threading.get_ident()][0].send_signal(signal.SIGKILL)
        yield bytes(10**6)

    with pytest.raises(KaldiError, match="copy-feats was ended by signal 9"):
        runner.run("step", "copy-feats ark:- ark:-", stdin=crash())


def test_one_failing_shard_ends_the_others(runner):
    os.mkfifo(runner.folder / "0.ark")  # Its reader would wait for ever.
    with pytest.raises(KaldiError, match=r"1\.ark"):
        run_shards(runner, choose_mapper(2, None), [0, 1], "step", "copy-feats ark:JOB.ark ark:-")
    assert not running


def test_an_interrupt_leaves_no_program(runner):
    started = []

    def interrupt():
        started.extend(running[threading.get_ident()])
        yield b""
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run("step", "copy-feats ark:- ark:-", "copy-feats ark:- ark:-", stdin=interrupt())
    assert [process.returncode is None for process in started] == [False, False]


@pytest.mark.parametrize("layout", ["src/gmmbin", "bin", "."])
def test_each_layout_is_found(kaldi, tmp_path, monkeypatch, layout):
    (tmp_path / layout).mkdir(parents=True, exist_ok=True)
    for name in ("gmm-est", "cuda-compiled"):
        (tmp_path / layout / name).symlink_to(kaldi.program(name))
    named = find_kaldi(tmp_path, tmp_path / "cache")
    assert named.identity == kaldi.identity
    monkeypatch.delenv("KALDI_ROOT", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / layout))
    assert installed_kaldi(None, tmp_path / "cache") == named
    with pytest.raises(KaldiError, match="lacks the program gmm-copy"):
        named.program("gmm-copy")


def test_a_named_folder_without_kaldi_is_an_error(tmp_path):
    with pytest.raises(KaldiError, match="holds no compiled Kaldi"):
        find_kaldi(tmp_path, tmp_path)


def test_installing_leaves_a_users_folder_alone(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    with pytest.raises(KaldiError, match="holds other files"):
        install_package("kaldi", tmp_path / "mine")


def test_the_cuda_build_is_refused_without_a_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KaldiError, match="a node that has a GPU"):
        install_cuda_kaldi(tmp_path)
    assert not list(tmp_path.iterdir())
