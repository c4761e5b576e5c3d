# Sizes that follow the amount of training speech: evalkit/training/sizes.py. Keys here or typed override them.
sized: true
gmm:
  boost_silence: 1.25
  learn_lexicon: true
  variance_prior: 25
dnn: {activation: relu, splice: 7, learning_rate: 1.5e-3, minibatch: 512}
smbr: {epochs: 1, learning_rate: 5.0e-6, search: {lm_weight: 12, beam: 9, max_active: 2000}, lattice_beam: 4}
autoencoder: {pretrain_epochs: 0, max_epochs: 4}
adapt: {}
decode:  # With one penalty, they share a graph.
  gmm: {lm_weight: 14, insertion_penalty: 1}
  dnn: {lm_weight: 9, insertion_penalty: 1}
  smbr: {lm_weight: 13, insertion_penalty: 1}
