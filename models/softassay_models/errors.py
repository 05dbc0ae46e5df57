"""Errors whose message is written for the person who supplied the data."""


class FitError(ValueError):
    """The data or the options cannot give a model."""


class ArtifactError(ValueError):
    """The bytes are not a model that this release can load."""
