"""What every kind of input makes of its messages."""

from typing import NamedTuple

import numpy as np


class Found(NamedTuple):
    """One value each. All columns but `value` are int64."""

    message: np.ndarray  # its place in the delivery
    record: np.ndarray  # tells one message's records apart
    asset: np.ndarray  # a number from AssetNames
    time: np.ndarray  # microseconds, NO_TIME or BAD_TIME
    signal: np.ndarray
    value: np.ndarray
