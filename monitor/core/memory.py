"""Per-asset state, held in named arrays with one row per asset."""

import numpy as np

NEVER = -(2**62)  # A time before every real one, with room left for arithmetic.


class Memory:
    """A stage's name for an array includes whatever its meaning depends on.

    So state restored under another model keeps what still applies, such as alarms, and drops the rest.
    """

    def __init__(self) -> None:
        self.assets = 0
        self._fresh: dict[str, np.ndarray] = {}
        self._arrays: dict[str, np.ndarray] = {}

    def declare(self, name: str, width: int, fill: float) -> str:
        """Add an array of int64 or float64, after the type of `fill`."""
        self._fresh[name] = np.full((1, width), fill)
        self._arrays[name] = self._fresh[name].repeat(self.assets, axis=0)
        return name

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def make_room(self, assets: np.ndarray) -> None:
        needed = int(assets.max(initial=-1)) + 1
        if needed <= self.assets:
            return
        extra = max(needed - self.assets, self.assets // 2)
        for name, fresh in self._fresh.items():
            self._arrays[name] = np.concatenate([self._arrays[name], fresh.repeat(extra, axis=0)])
        self.assets += extra

    def save(self, assets: np.ndarray) -> dict[str, bytes]:
        self.make_room(assets)
        return {name: array[assets].tobytes() for name, array in self._arrays.items()}

    def restore(self, assets: np.ndarray, saved: dict[str, bytes]) -> None:
        self.make_room(assets)
        for name in saved.keys() & self._arrays.keys():
            array = self._arrays[name]
            array[assets] = np.frombuffer(saved[name], array.dtype).reshape(len(assets), array.shape[1])
