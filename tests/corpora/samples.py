"""Small files and settings for the corpus tests."""

import io
import types
import zlib
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import yaml

from evalkit.corpora.load import load_corpus
from evalkit.errors import EvalkitError

CONF = Path(__file__).parents[2] / "conf"


def load(name, folder, data=None, **overrides):
    """Load a corpus with the defaults of its file in conf/, and a cache in `folder`."""
    settings = yaml.safe_load((CONF / "corpus" / f"{name}.yaml").read_text())
    assert overrides.keys() <= settings.keys(), "Hydra overrides only the keys that the file lists"
    own = {key: value for key, value in settings.items() if key not in ("preset", "recognizers")}
    return load_corpus(own | overrides, data, folder / "cache")


def refusal(call, *arguments, **keywords):
    with pytest.raises(EvalkitError) as error:
        call(*arguments, **keywords)
    return str(error.value)


def recording(path, seconds=1.0, channels=1, rate=8000, **options):
    """Write 16-bit noise that differs from path to path, and return it as samples × channels."""
    random = np.random.default_rng(zlib.crc32("/".join(path.parts[-2:]).encode()))
    integers = random.integers(-8000, 8000, (round(seconds * rate), channels), dtype=np.int16)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, integers, rate, **({"format": "NIST"} if path.suffix == ".sph" else {}), **options)
    return integers.astype(np.float32) / 32768


def rows(utterances):
    return [(utterance.id, utterance.speaker, utterance.text) for utterance in utterances]


def shorten_sphere(path, values, mu_law=False):
    """Write samples × channels as Shorten 2 (Robinson, 1994): first differences in Rice codes.

    For mu-law, `values` are the ranks of the codes, from -128 to 127.
    """

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value % 2**bits, f"0{bits}b") if bits else "")

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    count, channels = values.shape
    stream = "".join(map(long, [8 if mu_law else 5, channels, count, 0, 0, 0]))
    for channel in values.T:
        steps = np.diff(channel.astype(int), prepend=0).tolist()
        stream += rice(1, 2) + rice(11, 3) + "".join(rice(2 * s if s >= 0 else -2 * s - 1, 12) for s in steps)
    stream += rice(4, 2)
    stream += "0" * (-len(stream) % 32)
    coding = f"{'ulaw' if mu_law else 'pcm'},embedded-shorten-v2.00"
    header = (
        f"NIST_1A\n   1024\nchannel_count -i {channels}\nsample_count -i {count}\nsample_rate -i 8000\n"
        f"sample_n_bytes -i {1 if mu_law else 2}\nsample_byte_format {'-s1 1' if mu_law else '-s2 01'}\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    path.write_bytes(header.encode().ljust(1024) + b"ajkg\2" + int(stream, 2).to_bytes(len(stream) // 8))


def encode(path, samples, rate, container, codec, *, piped=False, **options):
    """Write one channel as FFmpeg does. In a pipe it cannot go back to state the length."""
    content = io.BytesIO()
    sink = types.SimpleNamespace(write=content.write) if piped else content
    with av.open(sink, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        if codec == "mp3":
            stream.codec_context.options = {"abr": "1"}  # Frames then differ in size.
        frame = av.AudioFrame.from_ndarray(np.float32([samples]), format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getvalue())
    return path
