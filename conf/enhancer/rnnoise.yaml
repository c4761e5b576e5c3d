# Xiph's RNNoise, a small recurrent network at 48 kHz. It needs the extra `rivals`.
kind: rnnoise
label: RNNoise
