"""Frames of gst-depth pipelines as NumPy arrays and PyTorch tensors, with no copy.

with gstdepth.Pipeline("depthtestsrc ! cudadeproject ! appsink name=out") as pipeline:
    for frame in pipeline.frames("out"):
        positions = torch.from_dlpack(frame["position"])
"""

from ._errors import Error, PipelineWarning
from ._frame import Array, Frame
from ._loan import SupportsDLPack, supply, wrap
from ._pipeline import Pipeline

__all__ = [
    "Array",
    "Error",
    "Frame",
    "Pipeline",
    "PipelineWarning",
    "SupportsDLPack",
    "supply",
    "wrap",
]
