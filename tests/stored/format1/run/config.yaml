corpus:
  name: demo
  preset: digits
  root: null
  recognizers:
  - gmm
  - dnn
  - smbr
train_corpus: null
data: null
test_sets: null
speakers: null
split: test
folds: 5
limit: 8
rate: 8000
seed: 1
noise: null
noises:
- white
snrs:
- clean
- 5.0
channels:
- none
rooms:
- none
draws: 1
level: rms
sets: null
enhancers:
- noisy
- lsa_pro
- name: lsa_gmm
  label: Prior
  training:
    components: 4
    passes: 2
noise_estimate: blind
baseline: noisy
recognizers:
- gmm
only: null
models:
  gmm:
    mono:
      gaussians: 150
      iterations: 8
    deltas:
    - gaussians: 300
      leaves: 100
      iterations: 3
    lda:
      leaves: 100
      gaussians: 300
      iterations: 4
    sat:
      leaves: 100
      gaussians: 300
      iterations: 4
  dnn:
    layers: 2
    units: 128
    splice: 4
    max_epochs: 8
    start_halving: 0.03
    stop_halving: 0.005
  smbr:
    learning_rate: 0.0001
    search:
      lm_weight: 20
      beam: 10
      max_active: 5000
  autoencoder:
    layers: 2
    units: 128
    splice: 4
    pretrain_epochs: 0
    max_epochs: 6
  adapt: {}
  decode:
    gmm:
      lm_weight: 15
    dnn:
      lm_weight: 12
    smbr:
      lm_weight: 12
training:
  condition: clean
  enhancer: null
  noises: null
  snrs:
  - clean
  - 20.0
  - 15.0
  - 10.0
  - 5.0
  channel: none
  seed: 1
kaldi: null
measures:
- segsnr
- si_sdr
- snr_out
- sar
- stoi
scoring:
  rules: auto
  unit: word
  normalization: no_punctuation
states: []
layout: null
ctm: false
examples: 1
tune:
  objective: cdr
  trials: 50
search: null
executor:
  name: local
jobs: 1
out: null
cache: null
config_dirs: []
