import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# The tests start hundreds of Python processes, each of which would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The hub's client overflows on a timeout of more than 24 days, which some mirrors ask for.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"

pytest_plugins = ["tests.kaldi_fixtures", "tests.sweep_fixtures", "tests.report.browsing"]

SHARED = Path(os.environ.get("EVALKIT_TEST_SHARED", Path(__file__).parents[2] / "shared"))


_SLOW_FIXTURES = {"browser", "kaldi", "cache", "command", "real_data", "nist_samples"}


def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def _shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs real data in {SHARED / name} (set EVALKIT_TEST_SHARED)")
    return SHARED / name


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora and noises."""
    return _shared_folder("data")


@pytest.fixture(scope="session")
def nist_samples():
    """NIST's scoring samples."""
    return _shared_folder("formats/sctk")


@pytest.fixture(scope="session")
def vectors():
    """Outputs of reference programs."""
    return Path(__file__).parent / "vectors"
