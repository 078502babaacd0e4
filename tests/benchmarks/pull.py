#!/usr/bin/env python3
"""As pull.c: what a resident frame that is waiting in an appsink costs, until it is released."""

import importlib.util
import time

import gstdepth
import numpy

N_FRAMES = 500
PIPELINE = (
    f"depthtestsrc num-buffers={N_FRAMES} ! video/x-raw(ANY),width=64,height=48 ! cudadeproject ! "
    "cudavoxelize mode=hard range=-4,-4,-1,4,4,3 voxel-size=0.5 max-points=4 ! "
    "appsink name=out sync=false wait-on-eos=false"
)


def measure(title, convert):
    with gstdepth.Pipeline(PIPELINE) as pipeline:
        pipeline.wait()
        times = [time.perf_counter()]
        for frame in pipeline.frames("out"):
            convert(frame["voxels"])
            times.append(time.perf_counter())
    median, slow = numpy.percentile(numpy.diff(times) * 1e6, [50, 99])
    place = "host" if frame.device is None else "GPU"
    print(f"Python, {title}, on the {place}: median {median:.1f} us, 99th percentile {slow:.1f} us")


measure("a DLPack capsule", lambda array: array.__dlpack__())
measure("numpy.asarray", numpy.asarray)
if importlib.util.find_spec("torch"):
    import torch

    measure("torch.from_dlpack", torch.from_dlpack)
