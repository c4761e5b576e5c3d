"""The open corpora, noises and weights: where they are, whose they are, and how each is verified."""

import contextlib
import logging
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit.downloads import checksums
from evalkit.downloads.transfer import download
from evalkit.errors import EvalkitError
from evalkit.storage.cache import build_once
from evalkit.storage.files import atomic_path

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str
    summed_files: tuple[str, ...] = ()
    """Patterns of the unpacked files that `checksum` covers. Without any, it is the archive's MD5."""


@dataclass(frozen=True)
class OpenCorpus:
    credit: str
    archives: tuple[Archive, ...]


OPEN_CORPORA = {
    "an4": OpenCorpus(
        "AN4, by Carnegie Mellon University, under a BSD-style licence",
        (
            Archive(
                "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
                "a40be4bae5151c3886d75844474327df96b6d54eccdff63e68b57b93c9ae8a06",
                ("etc/an4.dic", "etc/an4_t*.transcription", "wav/*/*/*.wav", "wav/*/*/*.flac"),
            ),
        ),
    ),
    "fsdd": OpenCorpus(
        "the Free Spoken Digit Dataset, by its authors and speakers, under CC BY-SA 4.0",
        (
            Archive(
                "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
                "26eb9aaf76e81b692f806f9140c2d2777410d7a1.tar.gz",
                "65132c68a468e0a38f4a9f684ea04eb73fa7571d0a3b47e77996b356195dd1ae",
                ("recordings/*.wav",),
            ),
        ),
    ),
    "librispeech": OpenCorpus(
        "Mini LibriSpeech, by Vassil Panayotov and colleagues, under CC BY 4.0",
        (
            Archive(
                "https://www.openslr.org/resources/31/dev-clean-2.tar.gz", "6d7ab67ac6a1d2c993d050e16d61080d"
            ),
            Archive(
                "https://www.openslr.org/resources/31/train-clean-5.tar.gz",
                "5df7d4e78065366204ca6845bb08f490",
            ),
        ),
    ),
}

LIBRISPEECH_PARTS = {
    "test-clean": Archive(
        "https://www.openslr.org/resources/12/test-clean.tar.gz", "32fa31d27d2e1cad72775fee3f4849a9"
    ),
    "test-other": Archive(
        "https://www.openslr.org/resources/12/test-other.tar.gz", "fb5a50374b501bb3bac4815ee91d3135"
    ),
}
LIBRISPEECH_LANGUAGE = {
    "lm": Archive(
        "https://www.openslr.org/resources/11/3-gram.pruned.3e-7.arpa.gz", "8f67ec741827742eee05799ab7605b50"
    ),
    "lexicon": Archive(
        "https://www.openslr.org/resources/11/librispeech-lexicon.txt", "28f72663f6bfed7cd346283c064c315b"
    ),
}
"""By the key of a corpus that takes each. They are single files."""

GTCRN = Archive(
    "https://raw.githubusercontent.com/Xiaobin-Rong/gtcrn/3862c44808dca492ea5a8a145d2dc2a1028d08c8/"
    "stream/onnx_models/gtcrn_simple.onnx",
    "b4718df6228e7bdf1a8a435cf98f838636eb2fd331acabf86ba87c5192ebcb87",
)
"""One file, with its SHA-256."""

NOISEX_URL = (
    "https://raw.githubusercontent.com/speechdnn/Noises/ea0eae0c5f43435a43ddc5fe72510767e7b04186/NoiseX-92"
)
NOISEX_BLOBS = {
    "babble": "b6b11ac0819ada0ee4ae13c3f1d574268a6d7264",
    "buccaneer1": "a4365a5079f69dbe3fce5184507cba671b1ae227",
    "buccaneer2": "b4bd3e1daef01f486d40bea79d3ae1c80b69c66c",
    "destroyerengine": "30a0325384bd048e803de6dff0ac11861705c89b",
    "destroyerops": "bbfce58552fb662b44fb3a19ef6c9eeba06c4338",
    "f16": "ac20d2d2c07719679ecc628094f3240b67bbd831",
    "factory1": "10c8ab6d1ccdc1b71b342be588b2dd5dc2494a82",
    "factory2": "03952120ade3844628e72577e92644594efa2cc6",
    "hfchannel": "0d79666dbcbf96bb3493c34981b44b4420ba71ec",
    "leopard": "f08449537ea828390123540c6d9362cb926617dc",
    "m109": "e094c9c2805aacfb214a7b65b71e46854a97b50d",
    "machinegun": "972087b8b482f0f7d420c591605130631030fafe",
    "pink": "4173481af08b8ee911dc1e3a232fd31dd5288a35",
    "volvo": "28b14fde6bed101e2026aa41b8f31686df918549",
    "white": "d63cb0fa6384193d32509c3e546f7e69f3d30878",
}


def fetch_corpus(name: str, cache: Path) -> Path:
    """The folder of an open corpus in the cache, downloaded and verified on first use."""
    return _fetch(OPEN_CORPORA[name], cache / "downloads" / name)


def fetch_librispeech_part(part: str, cache: Path) -> Path:
    credit = f"LibriSpeech's {part}, by Vassil Panayotov and colleagues, under CC BY 4.0"
    return _fetch(OpenCorpus(credit, (LIBRISPEECH_PARTS[part],)), cache / "downloads" / part) / part


def fetch_librispeech_language(key: str, cache: Path) -> Path:
    """LibriSpeech's small trigram or its lexicon in the cache, downloaded and verified on first use."""
    source = LIBRISPEECH_LANGUAGE[key]
    name = source.url.rpartition("/")[2]

    def fill(folder: Path) -> None:
        log.info("Downloading LibriSpeech's %s, by Vassil Panayotov and colleagues, into %s.", name, folder)
        advice = f"give that file or another as corpus.{key}=PATH"
        advice += ", or use the training text alone with corpus.lm_text=transcripts" if key == "lm" else ""
        with _advising(source.url, advice), atomic_path(folder / name) as scratch:
            download(source.url, scratch)
            _verify(checksums.md5(scratch), source.checksum)

    return build_once(cache / "downloads" / f"librispeech-{key}", fill) / name


def _fetch(corpus: OpenCorpus, target: Path) -> Path:
    def fill(folder: Path) -> None:
        log.info("Downloading %s, into %s.", corpus.credit, folder)
        urls = " and ".join(archive.url for archive in corpus.archives)
        for archive in corpus.archives:
            with _advising(archive.url, f"unpack {urls} anywhere, and give that folder as corpus.root=PATH"):
                _unpack(archive, folder)

    return build_once(target, fill)


def fetch_noisex(name: str, cache: Path) -> Path:
    """The file of one NOISEX-92 noise in the cache, downloaded and verified on first use."""
    path, url = cache / "downloads" / "noisex92" / f"{name}.wav", f"{NOISEX_URL}/{name}.wav"
    if not path.exists():
        log.info(
            "Downloading %s from NOISEX-92 (Varga and Steeneken, 1993; no known licence: research use only).",
            name,
        )
        advice = f"save that file as {path}, or give a folder of NOISEX-92 as noise.root=PATH"
        with _advising(url, advice), atomic_path(path) as scratch:
            download(url, scratch)
            _verify(checksums.git_blob(scratch), NOISEX_BLOBS[name])
    return path


def find_gtcrn(data: Path | None, cache: Path) -> Path:
    """GTCRN's weights in `data`, or else in the cache, downloaded on first use. They are verified."""
    name = Path("gtcrn", GTCRN.url.rpartition("/")[2])
    path = data / name if data and (data / name).exists() else cache / "downloads" / name
    if not path.exists():
        log.info("Downloading GTCRN's weights, by Rong Xiaobin, under the MIT licence.")
        advice = f"save that file as {path}, or as {name} in the folder that `data` names"
        with _advising(GTCRN.url, advice), atomic_path(path) as scratch:
            download(GTCRN.url, scratch)
            _verify(checksums.sha256(scratch), GTCRN.checksum)
    elif checksums.sha256(path) != GTCRN.checksum:
        raise EvalkitError(f"{path} is not the published file. Remove it, or give your own as model:PATH.")
    return path


def _unpack(archive: Archive, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        packed, unpacked = Path(scratch, "archive"), Path(scratch, "unpacked")
        download(archive.url, packed)
        if not archive.summed_files:
            _verify(checksums.md5(packed), archive.checksum)
        with tarfile.open(packed) as tar:
            tar.extractall(unpacked, filter="data")
        top = min(unpacked.iterdir())
        if archive.summed_files:
            _verify(checksums.contents(top, archive.summed_files), archive.checksum)
        shutil.copytree(top, folder, copy_function=shutil.move, dirs_exist_ok=True)


def _verify(found: str, expected: str) -> None:
    if found != expected:
        raise EvalkitError(f"its checksum is {found}, not {expected}")


@contextlib.contextmanager
def _advising(url: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, tarfile.TarError, EvalkitError) as error:
        raise EvalkitError(f"Cannot download {url}: {error}\nTo work offline, {advice}.") from None
