"""Kaldi's beam search in process, over a graph that all workers map from one file."""
