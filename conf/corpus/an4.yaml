# CMU's AN4: spelled names, numbers and dates.
name: an4
preset: an4
root: null  # Default: the folder an4 in `data`
lexicon: null  # Kaldi's or CMU's format. Default: etc/an4.dic
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from. Default: AN4's own model
rescore_lm: null  # A larger ARPA model, to rescore lattices with
