"""The one error that users are meant to see."""


class PlantwatchError(Exception):
    """A mistake in a file, a setting or a model. The message names the place and the remedy."""
