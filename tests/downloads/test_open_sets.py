import functools
import hashlib
import http.server
import logging
import re
import shutil
import threading

import pytest

from evalkit.downloads import checksums, open_sets
from evalkit.downloads.open_sets import Archive, OpenCorpus
from evalkit.mixing.noises import load_noises
from evalkit.training.usual_language import with_usual_language
from kaldi_bridge import progress
from tests.corpora.miniatures import write
from tests.corpora.samples import load, recording, refusal


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a loopback server for the folder tmp_path/site."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(tmp_path, name, folder):
    return tmp_path / shutil.make_archive(tmp_path / "site" / name, "gztar", folder.parent, folder.name)


def test_archives_are_fetched_once_with_progress_and_the_licence(tmp_path, site, monkeypatch, caplog):
    archives = []
    for part, speaker in (("dev-clean-2", "1"), ("train-clean-5", "2")):
        top = tmp_path / part / "LibriSpeech"
        recording(top / part / speaker / f"7/{speaker}-7-0000.flac")
        write(top / part / speaker / f"7/{speaker}-7.trans.txt", f"{speaker}-7-0000 HELLO\n")
        checksum = hashlib.md5(publish(tmp_path, part, top).read_bytes()).hexdigest()
        archives.append(Archive(f"{site}/{part}.tar.gz", checksum))
    monkeypatch.setitem(open_sets.OPEN_CORPORA, "librispeech", OpenCorpus("CC BY 4.0", tuple(archives)))
    monkeypatch.setattr(progress, "_FIRST_AFTER_SECONDS", 0)
    with caplog.at_level(logging.INFO):
        assert len(load("librispeech", tmp_path).load_training().utterances) == 1
    assert "CC BY 4.0" in caplog.text
    assert "Downloading dev-clean-2.tar.gz (0 MB): 100% done, about 0 s left" in caplog.text
    shutil.rmtree(tmp_path / "site")
    assert load("librispeech", tmp_path).test_sets[0].name == "dev-clean-2"


def librispeech_part(top, part, speaker, text="HELLO"):
    recording(top / part / speaker / f"7/{speaker}-7-0000.flac", int(speaker))
    write(top / part / speaker / f"7/{speaker}-7.trans.txt", f"{speaker}-7-0000 {text}\n")


def test_librispeechs_test_sets_model_and_lexicon_come_by_name(tmp_path, site, monkeypatch):
    librispeech_part(tmp_path / "mine", "train", "1")
    librispeech_part(tmp_path / "theirs/LibriSpeech", "test-other", "2")
    files = {
        "test-other": publish(tmp_path, "test-other", tmp_path / "theirs/LibriSpeech"),
        "lm": write(tmp_path / "site/lm.arpa", "\\data\\\n"),
        "lexicon": write(tmp_path / "site/lexicon.txt", "HELLO  HH AH0 L OW1\nHELLO  HH AH1 L OW1\n"),
    }
    for name, file in files.items():
        sources = open_sets.LIBRISPEECH_PARTS if "test" in name else open_sets.LIBRISPEECH_LANGUAGE
        monkeypatch.setitem(sources, name, Archive(f"{site}/{file.name}", checksums.md5(file)))
    corpus = load("librispeech", tmp_path, root=tmp_path / "mine", test="test-other")
    assert [(each.name, len(each.utterances)) for each in corpus.test_sets] == [("test-other", 1)]

    def settled():
        return with_usual_language(corpus.load_training(), None, tmp_path / "cache")

    whole = files["lm"].read_text()
    files["lm"].write_text("cut")
    assert re.search(r"checksum(?s:.*)corpus.lm=PATH", refusal(settled))
    files["lm"].write_text(whole)
    assert (settled().arpa.read_text(), settled().lm_text) == (whole, None)
    assert settled().lexicon == {"HELLO": [("HH", "AH", "L", "OW")]}

    own = write(tmp_path / "mine/lm.arpa.gz", "")
    corpus = load("librispeech", tmp_path, root=tmp_path / "mine", test="test-other")
    assert (settled().arpa, settled().lexicon) == (own, None)


def test_a_failed_or_altered_download_leaves_nothing_and_says_what_to_do(tmp_path, site, monkeypatch):
    top, patterns = tmp_path / "fsdd-26eb9aa", ("recordings/*.wav",)
    recording(top / "recordings/1_ann_0.wav")
    archive = Archive(f"{site}/fsdd.tar.gz", checksums.contents(top, patterns), patterns)
    monkeypatch.setitem(open_sets.OPEN_CORPORA, "fsdd", OpenCorpus("FSDD", (archive,)))
    assert "corpus.root=PATH" in refusal(load, "fsdd", tmp_path)
    recording(top / "recordings/1_ann_0.wav", 0.5)
    publish(tmp_path, "fsdd", top)
    assert "checksum" in refusal(load, "fsdd", tmp_path)
    assert not list((tmp_path / "cache").rglob("*.wav"))
    recording(top / "recordings/1_ann_0.wav")
    publish(tmp_path, "fsdd", top)
    assert load("fsdd", tmp_path, test_speakers=["ann"]).test_sets[0].utterances[0].text == "one"


def test_only_the_noises_asked_for_are_fetched(tmp_path, site, monkeypatch):
    recording(tmp_path / "site/white.wav")
    recording(tmp_path / "site/pink.wav")
    blob = checksums.git_blob(tmp_path / "site/white.wav")
    monkeypatch.setattr(open_sets, "NOISEX_URL", site)
    monkeypatch.setitem(open_sets.NOISEX_BLOBS, "white", blob)
    assert len(load_noises({"name": "noisex92"}, ["White"], 8000, None, tmp_path)["White"].samples) == 8000
    assert "checksum" in refusal(load_noises, {"name": "noisex92"}, ["pink"], 8000, None, tmp_path)
    assert [file.name for file in (tmp_path / "downloads/noisex92").iterdir()] == ["white.wav"]


@pytest.mark.parametrize("name", ["an4", "fsdd"])
def test_the_stored_checksums_are_those_of_the_real_corpora(real_data, name):
    (archive,) = open_sets.OPEN_CORPORA[name].archives
    assert checksums.contents(real_data / name, archive.summed_files) == archive.checksum


def test_a_blob_hash_is_gits(tmp_path):
    assert checksums.git_blob(write(tmp_path / "a", "hello\n")) == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_gtcrns_weights_come_from_data_or_are_fetched_once_and_checked(tmp_path, site, monkeypatch):
    published = write(tmp_path / "site/weights.onnx", "weights")
    monkeypatch.setattr(
        open_sets, "GTCRN", Archive(f"{site}/weights.onnx", hashlib.sha256(b"weights").hexdigest())
    )
    fetched = open_sets.find_gtcrn(tmp_path / "data", tmp_path / "cache")
    write(published, "other weights")
    assert open_sets.find_gtcrn(None, tmp_path / "cache").read_text() == fetched.read_text() == "weights"
    assert "its checksum is" in refusal(open_sets.find_gtcrn, None, tmp_path / "new cache")
    own = write(tmp_path / "data/gtcrn/weights.onnx", "weights")
    assert open_sets.find_gtcrn(tmp_path / "data", tmp_path / "new cache") == own
    write(own, "damaged")
    assert "not the published file" in refusal(open_sets.find_gtcrn, tmp_path / "data", tmp_path / "cache")
