import sys
import tomllib
from pathlib import Path

import pytest

from evalkit.extras import EXTRAS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("extra", "key"),
    [
        ("pesq", "measures=[composite]"),
        ("dnsmos", "measures=[dnsmos]"),
        ("rivals", "enhancers=[rnnoise]"),
        ("hf", "recognizers=[whisper_tiny]"),
        ("cluster", "executor=dask"),
    ],
)
def test_an_error_and_the_doctor_give_the_same_command(command, monkeypatch, extra, key):
    assert extra in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    monkeypatch.setitem(sys.modules, EXTRAS[extra][-1], None)
    status, _, errors = command("run", "recognizers=[]", "jobs=1", key)
    assert status == 2 and f"pip install '.[{extra}]'" in errors
    assert f"pip install '.[{extra}]'" in command("doctor")[1]
