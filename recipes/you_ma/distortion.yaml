# Figures 3, 5 and 7: the distortion of each cepstral coefficient, on 200 utterances in F16 noise at 10 dB.
noises: [f16]
snrs: [10]
limit: 200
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
  - {name: lsa_pro, iterations: 2}
  - {name: lsa_pro, iterations: 3}
recognizers: []
measures: [cdr_cmn]
licensed:
  test_sets: [SWBD]
an4:
  split: cv  # AN4's test set has only 130 utterances, so the sample is from all its speakers.
