# A folder of audio with transcripts.
name: folder
preset: auto
root: null  # The folder
train: null  # Training speech in the same layout
title: null  # Its name in tables. Default: the name of root
channel: null  # Counted from 0, for utterances that name none
lexicon: null  # Kaldi's or CMU's format. Default: CMUdict
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from, or `transcripts`. Default: see docs/recognizers.md
rescore_lm: null  # A larger ARPA model, to rescore lattices with
speakers: none  # folder: a subfolder each; prefix: the file name up to the first - or _
