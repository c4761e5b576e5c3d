corpus:
  name: an4
  preset: an4
  root: null
  lexicon: null
  lm: null
  lm_text: null
  rescore_lm: null
train_corpus: null
test_sets: null
speakers: null
split: cv
folds: 5
limit: 200
rate: 8000
seed: 1
noise:
  name: noisex92
  root: null
  channel: null
  file_rate: null
  byte_order: null
noises:
- f16
snrs:
- 10.0
channels:
- none
rooms:
- none
draws: 1
level: rms
sets: null
enhancers:
- noisy
- lsa
- lsa_cep
- lsa_gmem
- lsa_p1
- lsa_gmem_p2
- lsa_p1_p2
- lsa_gmem_p2_p3
- lsa_pro
- name: lsa_pro
  iterations: 2
- name: lsa_pro
  iterations: 3
noise_estimate: oracle
baseline: noisy
choose: null
recognizers: []
only: null
decoder: kaldi
models:
  gmm: {}
  dnn: {}
  smbr: {}
  autoencoder:
    pretrain_epochs: 0
    max_epochs: 6
  adapt:
    search:
      lm_weight: 9
      beam: 10
      max_active: 2000
  decode:
    gmm:
      lm_weight: 18
      beam: 11
    dnn:
      lm_weight: 13
      beam: 11
    smbr:
      lm_weight: 13
      beam: 11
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
measures:
- cdr_cmn
by: []
scoring:
  rules: auto
  unit: word
  normalization: no_punctuation
states: null
layout: you_ma/distortion
ctm: false
report: true
examples: 3
tune:
  objective: cdr
  trials: 50
search: null
