# What all of Breithaupt and Martin's experiments share. `licensed` applies to their own corpus, `open` to any other.
rate: 8000
measures: []
licensed:
  corpus: aurora2
open:
  # Mixed as Aurora-2 is.
  corpus: fsdd
  noise: noisex92
  level: p56
  channels: [g712]
  training: {channel: g712}
