# A Kaldi data directory.
name: kaldi
preset: auto
root: null  # The folder with wav.scp and text
train: null  # Training speech in the same layout
title: null  # Its name in tables. Default: the name of root
channel: null  # Counted from 0, for utterances that name none
lexicon: null  # Kaldi's or CMU's format. Default: CMUdict
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from, or `transcripts`. Default: see docs/recognizers.md
rescore_lm: null  # A larger ARPA model, to rescore lattices with
allow_commands: false  # Run pipes that do more than decode a file
