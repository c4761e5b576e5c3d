# Training on Switchboard-1, and testing on Hub5'00 as SWBD and CALLHM.
name: switchboard
preset: paper
root: null  # Default: the folder switchboard in `data`
more_roots: []  # Other folders to search, if LDC's packages lie apart
fisher: true  # Rescore with a 4-gram that has any Fisher transcripts found
lexicon: null  # Kaldi's or CMU's format. Default: MS98's
lm: null  # An ARPA model, or:
lm_text: null  # sentences to estimate one from. Default: the transcripts
rescore_lm: null  # A larger ARPA model, to rescore lattices with
