"""The model store, and the speech and words that models are trained on."""
