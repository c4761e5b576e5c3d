# LibriSpeech or Mini LibriSpeech: read books.
name: librispeech
preset: auto
root: null  # Default: the folder librispeech in `data`
test: null  # Parts, such as [test-clean,test-other]. Default: the first of test, test-clean, dev-clean-2, dev-clean
train: null  # Default: the first of train, train-clean-100, train-clean-5
lexicon: null  # Kaldi's or CMU's format. Default: LibriSpeech's own with its model, otherwise CMUdict
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from, or `transcripts`. Default: lm.arpa.gz in root, or LibriSpeech's own
rescore_lm: null  # A larger ARPA model, to rescore lattices with
