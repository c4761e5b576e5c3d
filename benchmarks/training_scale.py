"""Time, memory and disk of training on a corpus, and on many times as much, beside the printed estimates.

    python benchmarks/training_scale.py WORK TIMES data=DIR corpus=librispeech

The larger set repeats the speech at other speeds, as new speakers. Run it on an idle machine with 1 for
TIMES, and then with 10. A killed run goes on from what WORK holds, and times only the rest.
"""

import contextlib
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import soundfile
import soxr

from evalkit.cli.settings import config_of
from evalkit.config.inputs import open_corpus
from evalkit.corpora.records import Utterance
from evalkit.storage.files import atomic_path
from evalkit.training.usual_language import with_usual_language


def write_manifest(path: Path, utterances: Sequence[Utterance], speeds: Sequence[float], rate: int) -> None:
    rows = []
    for speed in speeds:
        for each in utterances:
            audio = path.with_name("audio") / f"{speed:.3f}-{each.id}.flac"
            if not audio.exists():
                with atomic_path(audio) as scratch:
                    soundfile.write(
                        scratch, soxr.resample(each.audio.load(rate), rate * speed, rate).clip(-1, 1), rate
                    )
            rows.append(
                {"id": audio.stem, "audio": audio, "text": each.text, "speaker": f"{speed}-{each.speaker}"}
            )
    pd.DataFrame(rows).to_csv(path, index=False)


def measure(command: list[str], cache: Path) -> None:
    """Memory is that of all the processes, with shared pages counted once."""
    start, free, memory, disk = time.monotonic(), shutil.disk_usage(cache.parent).free, 0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            memory = max(memory, sum(each.memory_full_info().pss for each in family))
        disk = max(disk, free - shutil.disk_usage(cache.parent).free)
        time.sleep(2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed.")
    minutes = (time.monotonic() - start) / 60
    print(
        f"Measured: {minutes:.1f} min, {memory / 1e9:.1f} GB of memory and {disk / 1e9:.1f} GB of disk.",
        flush=True,
    )


def repeated(work: Path, times: int, keys: list[str]) -> list[str]:
    """The keys for the larger set."""
    corpus = open_corpus(config := config_of(keys))
    assert corpus.load_training, "The corpus needs training speech."
    speeds = np.linspace(0.9, 1.1, times).tolist()
    write_manifest(work / "test.csv", corpus.test_sets[0].utterances[:5], [1.0], corpus.rate)
    write_manifest(work / "train.csv", corpus.load_training().utterances, speeds, corpus.rate)
    # Repeated transcripts have no rare word, and so would pass for a closed vocabulary.
    model = with_usual_language(corpus.load_training(), config.data, config.cache_folder).arpa
    own = ["corpus=manifest", f"corpus.root={work}/test.csv", f"corpus.train={work}/train.csv"]
    return [*own, f"corpus.lm={model}"] if model else own


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    work, times, keys = Path(sys.argv[1]).absolute(), int(sys.argv[2]), sys.argv[3:]
    own = [f"cache={work}/cache", *(repeated(work, times, keys) if times > 1 else ())]
    for recognizer in ("gmm", "dnn", "smbr"):
        measure(
            ["evalkit", "train", *keys, *own, f"recognizers=[{recognizer}]", "enhancers=[noisy]"],
            work / "cache",
        )


if __name__ == "__main__":
    main()
