"""What the package raises, and what it warns with."""

from __future__ import annotations

import inspect
import warnings

from ._gi import GLib

Error = GLib.Error


class PipelineWarning(UserWarning):
    """A pipeline goes on, but its result may not be what you meant."""


def warn(text: str) -> None:
    """Attributes the warning to the line that called into this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, PipelineWarning, stacklevel=level)
