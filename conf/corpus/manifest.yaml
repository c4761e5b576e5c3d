# Your own speech, listed in CSV, TSV or JSON Lines with id, audio and text.
name: manifest
preset: auto
root: null  # The manifest
train: null  # Training speech in the same layout
title: null  # Its name in tables. Default: the name of root
channel: null  # Counted from 0, for utterances that name none
lexicon: null  # Kaldi's or CMU's format. Default: CMUdict
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from, or `transcripts`. Default: see docs/recognizers.md
rescore_lm: null  # A larger ARPA model, to rescore lattices with
