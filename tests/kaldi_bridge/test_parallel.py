import weakref

import numpy as np

from kaldi_bridge.parallel import choose_mapper


def test_results_that_were_handed_on_are_not_kept():
    taken = []
    for result in choose_mapper(2, None)(np.zeros, range(1, 40)):
        taken.append(weakref.ref(result))
        assert sum(each() is not None for each in taken) <= 4
    assert len(taken) == 39
