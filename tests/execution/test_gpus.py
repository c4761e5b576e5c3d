import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalkit.errors import EvalkitError
from evalkit.execution.gpus import on_gpu

pytestmark = pytest.mark.slow


def test_each_gpu_serves_one_worker_at_a_time(tmp_path, monkeypatch):
    def work(folder):
        (folder / (gpu := os.environ["CUDA_VISIBLE_DEVICES"])).touch(exist_ok=False)
        time.sleep(0.3)
        (folder / gpu).unlink()
        return gpu, os.getpid()

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with ThreadPoolExecutor(4) as pool:
        gpus, processes = zip(*pool.map(lambda _: on_gpu(work, tmp_path, tmp_path), range(4)), strict=True)
    assert (set(gpus), len(set(processes))) == ({"3", "5"}, 4)


def test_without_a_gpu_the_error_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with pytest.raises(EvalkitError, match="has no GPU"):
        on_gpu(print, None, tmp_path)
