# Table 2: word accuracy on sets A, B and C, averaged over 0 to 20 dB.
snrs: [clean, 20, 15, 10, 5, 0]
enhancers: [noisy, lsa_no_gmm, lsa_gmm, lg_no_gmm, lg_gmm, {name: lsa_gmm, prior: gmm_level}, {name: lg_gmm, prior: gmm_level}]
recognizers: [whole_word_mva, whole_word_afe]
only: {whole_word_afe: [noisy]}
open:
  sets:
    A: {noises: [m109, babble, volvo, factory1]}
    B: {noises: [f16, factory2, leopard, buccaneer1]}
    C: {noises: [m109, factory2], channels: [mirs]}
