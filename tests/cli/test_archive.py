import lzma


def test_an_archive_has_the_numbers_but_no_words_audio_or_local_paths(run, command, cache, tmp_path, undrawn):
    result = run(enhancers=["noisy", "lsa"], recognizers=["gmm"], examples=1)
    assert command("archive", result.out, "published")[0] == 0
    assert command("report", "published", "--out", "again")[0] == 0
    for name in (
        "wer.csv",
        "distortion.csv",
        "comparisons.csv",
        "why_errors.csv",
        "why_speakers.csv",
        "why_causes.csv",
    ):
        assert (tmp_path / "again" / name).read_text() == (result.out / name).read_text()
    assert "An archive keeps no words" in (tmp_path / "again/report.html").read_text()
    assert command("report", "published", result.out, "--out", "joined")[0] == 0
    assert (tmp_path / "joined/wer.csv").read_text() == (result.out / "wer.csv").read_text()
    files = [path for path in (tmp_path / "published").rglob("*") if path.is_file()]
    text = b"".join(lzma.decompress(p.read_bytes()) if p.suffix == ".xz" else p.read_bytes() for p in files)
    for secret in ("seven", ".flac", str(cache)):
        assert secret.encode() not in text
    assert "seven" in (result.out / "utterances.csv").read_text()

    assert "holds evalkit's results" in command("archive", "published", result.out)[2]
    bundle = tmp_path / "published/counts.jsonl.xz"
    bundle.write_bytes(bundle.read_bytes()[:-40])
    status, _, errors = command("report", "published", "--out", "again")
    assert (status, "counts.jsonl.xz is damaged" in errors) == (2, True)
