"""Speed of Hugging Face recognisers on one core, beside faster-whisper and Transformers used directly.

    python benchmarks/recognizers.py data=DIR corpus=librispeech limit=8 'snrs=[10]'

The arguments are `evalkit run`'s, and choose the audio. Words are compared with those of float32.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from faster_whisper import WhisperModel

import evalkit
from evalkit.cli.settings import config_of
from evalkit.recognizers.protocol import Speech
from evalkit.samples import Samples
from evalkit.sweep.plan import plan_run

PRECISIONS = {"whisper_tiny": ("float32", "int8"), "wav2vec2": ("float32", "int8", "bfloat16")}
type Transcriber = Callable[[Samples], str]


def ours(name: str, precision: str) -> tuple[Transcriber, object]:
    keys = [f"recognizers=[{{name:{name},precision:{precision},device:cpu}}]", "enhancers=[noisy]"]
    (recognizer,) = plan_run(config_of([*sys.argv[1:], *keys])).folds[0].recognizers
    return lambda x: recognizer.recognize(Speech(16000, {"u": x}, {}, Path()))["u"].text, recognizer.source


def peer(source: object) -> Transcriber:
    if source.whisper:
        model = WhisperModel(str(source.whisper), "cpu", compute_type="float32", cpu_threads=1)
        options = {"language": "en", "beam_size": 1, "temperature": 0, "without_timestamps": True}
        return lambda x: "".join(each.text for each in model.transcribe(x, **options)[0])
    torch.set_num_threads(1)
    pipeline = transformers.pipeline("automatic-speech-recognition", source.settings.model, device="cpu")
    return lambda x: pipeline(x)["text"]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    speech = plan_run(config_of([*sys.argv[1:], "rate=16000", "recognizers=[]"])).grid[0]
    audio = {each.id: speech.mixer(each).samples for each in speech.utterances}
    for name, precisions in PRECISIONS.items():
        # Without instructions for it, bfloat16 is emulated, and many times slower.
        usable = [each for each in precisions if each != "bfloat16" or torch.cpu._is_avx512_bf16_supported()]
        made = {precision: ours(name, precision) for precision in usable}
        systems = {key: each[0] for key, each in made.items()} | {"peer": peer(made["float32"][1])}
        seconds, words = dict.fromkeys(systems, 0.0), {key: {} for key in systems}
        for id, samples in audio.items():
            for key, transcribe in systems.items():
                start = time.process_time()
                words[key][id] = transcribe(samples)
                seconds[key] += time.process_time() - start
        for key, spent in seconds.items():
            speed, changed = (
                sum(map(len, audio.values())) / 16000 / spent,
                evalkit.score(words["float32"], words[key]),
            )
            print(
                f"{name:14}{key:10}{speed:6.1f} times real time, {changed.wer:4.1f}% of words differ",
                flush=True,
            )


if __name__ == "__main__":
    main()
