# Table 1: segmental SNR gain and word accuracy in car noise.
snrs: [clean, 10, 15, 20]
enhancers: [noisy, etsi, lsa_gmm, lg_gmm, {name: lsa_gmm, prior: gmm_level}, {name: lg_gmm, prior: gmm_level}]
recognizers: [whole_word_mva, whole_word_afe]
only: {whole_word_afe: [noisy]}
measures: [segsnr_gain]
licensed:
  test_sets: [A]
  noises: [car]
open:
  noises: [volvo]
