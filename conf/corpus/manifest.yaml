# Your own speech, listed with id, audio and text, or as NeMo, Common Voice, SpeechBrain or Hugging Face list it.
name: manifest
preset: auto
root: null  # The manifest
columns: null  # Its own names, such as {audio:wav_path,text:normalized}
audio_root: null  # Where relative paths start. Default: at the manifest
train: null  # Training speech in the same layout
title: null  # Its name in tables. Default: the name of root
channel: null  # Counted from 0, for utterances that name none
lexicon: null  # Kaldi's or CMU's format. Default: CMUdict
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from, or `transcripts`. Default: see docs/recognizers.md
rescore_lm: null  # A larger ARPA model, to rescore lattices with
