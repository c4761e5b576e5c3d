# About an hour of speech with a small vocabulary, such as AN4.
gmm: {}
dnn: {}
smbr: {}
autoencoder: {pretrain_epochs: 0, max_epochs: 6}
adapt: {search: {lm_weight: 9, beam: 10, max_active: 2000}}
decode:
  gmm: {lm_weight: 18, beam: 11}
  dnn: {lm_weight: 13, beam: 11}
  smbr: {lm_weight: 13, beam: 11}
