"""Decode with an experiment directory that Kaldi's own scripts made, as those scripts would."""

from kaldi_bridge.experiment.loading import load_experiment
from kaldi_bridge.experiment.recognition import Experiment
from kaldi_bridge.experiment.settings import ExperimentSettings

__all__ = ["Experiment", "ExperimentSettings", "load_experiment"]
