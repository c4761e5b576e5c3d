# Every key of a run. docs/sweeps.md explains them.
defaults:
  - _self_
  - corpus: demo
  - corpus@train_corpus: null  # typed as train_corpus=NAME
  - noise: null  # the corpus's own mixtures if it has some, otherwise generated noises
  - executor: local

data: null
test_sets: null
speakers: null
split: test
folds: 5
limit: null
rate: null  # the test speech's own, at most 16000
seed: 1

noises: null
snrs: null
channels: [none]
rooms: [none]
draws: 1
level: rms
sets: null

enhancers: [noisy, wiener, lsa, lsa_pro]
noise_estimate: blind
baseline: noisy
choose: null

recognizers: ${oc.select:corpus.recognizers,[gmm]}
only: null
decoder: kaldi
models:
  name: ${oc.select:train_corpus.preset,${oc.select:corpus.preset,auto}}
training:
  condition: clean
  enhancer: null
  noises: null
  snrs: [clean, 20, 15, 10, 5]
  channel: none
  seed: 1
kaldi: null

measures: [segsnr, si_sdr, snr_out, sar, stoi]
by: []
scoring:
  rules: auto
  unit: word
  normalization: no_punctuation
states: null
layout: null
ctm: false
report: true
examples: 3

# For `evalkit tune`.
tune:
  objective: cdr
  trials: 50
search: null

jobs: null
out: null
cache: null
