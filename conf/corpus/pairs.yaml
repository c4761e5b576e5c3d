# Noisy audio, with its clean versions and transcripts matched by name, such as VoiceBank-DEMAND or DNS.
name: pairs
preset: auto
recognizers: auto  # None without transcripts; gmm with a train_corpus; otherwise whisper_tiny
root: null  # The folder of noisy audio, or one that holds the folders `noisy…` and `clean…`
clean: null  # The folder of clean audio
text: null  # A folder of transcripts, or a table of names and words
log: null  # Lines of a name, a noise and an SNR. Default: a log*.txt beside root, or else the names
speakers: auto  # From known names; or none, folder (a subfolder each), prefix (up to the first - or _)
title: null  # Its name in tables. Default: the name of root
channel: null  # Counted from 0
