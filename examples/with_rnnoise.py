"""RNNoise, a small recurrent network. Needs `pip install pyrnnoise`."""

import numpy as np
from pyrnnoise import rnnoise

FRAME = rnnoise.FRAME_SIZE
DELAY = 2 * FRAME


def denoise(samples, rate):
    pcm = np.rint(np.clip(samples, -1, 1) * 32767).astype(np.int16)
    pcm = np.pad(pcm, (0, DELAY + -len(pcm) % FRAME))
    state = rnnoise.create()
    frames = [rnnoise.process_mono_frame(state, frame)[0] for frame in pcm.reshape(-1, FRAME)]
    rnnoise.destroy(state)
    return np.concatenate(frames)[DELAY : DELAY + len(samples)] / 32767


denoise.sample_rate = 48000  # evalkit resamples both ways.
