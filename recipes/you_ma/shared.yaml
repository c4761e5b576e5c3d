# What all of You and Ma's experiments share. `licensed` applies to their own corpus, `open` to any other.
rate: 8000
noise: noisex92
noises: [white, f16, factory1]
noise_estimate: oracle
measures: []
licensed:
  corpus: switchboard
open:
  corpus: an4
