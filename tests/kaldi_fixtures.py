import pytest

from evalkit.storage.cache import programs_folder
from kaldi_bridge import find_kaldi


@pytest.fixture(scope="session")
def kaldi():
    """Real Kaldi, installed on first use."""
    return find_kaldi(None, programs_folder())
