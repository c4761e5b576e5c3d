"""Make the random numbers of a user's code repeat."""

import random
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

import numpy as np


class Seeder:
    """For a child process: it changes how the whole process imports and seeds."""

    def __init__(self) -> None:
        self._seed = 0
        execute = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            execute(loader, module)
            # Code may draw from PyTorch right after importing it, within a call too.
            if module.__name__ == "torch":
                module.manual_seed(self._seed)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def __call__(self, seed: int) -> None:
        self._seed = seed
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        # Where `default_rng()` gets a seed when it is given none.
        vars(np.random.bit_generator)["randbits"] = random.Random(seed).getrandbits
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
