"""Train a run's models, and nothing else."""

from collections.abc import Mapping
from pathlib import Path

from evalkit.config.inputs import open_corpus
from evalkit.config.settings import Config
from evalkit.errors import EvalkitError
from evalkit.sweep.plan import start_workers
from evalkit.sweep.session import session
from evalkit.sweep.systems import plan_folds, prepare_folds, prepare_if_stored, resolve_enhancers


def training_cost(config: Config) -> str:
    with session(config):
        folds = plan_folds(config, open_corpus(config), resolve_enhancers(config))
        return prepare_if_stored(folds) or "There is nothing to train."


def train(config: Config) -> Mapping[Path, str]:
    """The kind of each model that the config's systems use, by its folder."""
    with session(config):
        folds = plan_folds(config, open_corpus(config), resolve_enhancers(config))
        with start_workers(folds) as workers:
            prepare_folds(folds, workers.mapper)
    if not (models := {folder: kind for fold in folds for folder, kind in fold.store.used.items()}):
        raise EvalkitError("None of these enhancers and recognisers needs training.")
    return models
