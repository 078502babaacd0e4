#!/usr/bin/env python3
"""As bench.c, for pipelines with an appsink named out: takes each array as a DLPack capsule."""

import sys

import gstdepth

for description in sys.argv[1:]:
    with gstdepth.Pipeline(description) as pipeline:
        for frame in pipeline.frames("out"):
            for array in frame.values():
                array.__dlpack__()
