"""Pipelines and data that the tests of the Python module share."""

import gstdepth
import numpy

SCENE = "depthtestsrc noise=2 num-buffers={} ! video/x-raw(ANY),width=64,height=48 ! cudadeproject"
HARD = "cudavoxelize mode=hard range=-4,-4,-1,4,4,3 voxel-size=0.5 max-points=4"
DEPROJECT = "appsrc name=in ! cudadeproject fx=2 fy=4 cx=0 cy=0 organized=true"
OUT = "appsink name=out sync=false max-buffers=2"
RAMP = numpy.array([[1, 2, 3], [4, 5, 6]], numpy.float32)
RAMP_POINTS = [[0, 0, 1], [1, 0, 2], [3, 0, 3], [0, 1, 4], [2.5, 1.25, 5], [6, 1.5, 6]]


def pipeline_of(*elements):
    return gstdepth.Pipeline(" ! ".join([*elements, OUT]))


def through(head, data):
    with pipeline_of(head) as pipeline:
        pipeline.push("in", data)
        return next(pipeline.frames("out"))


def torch_device(gpu):
    return "cpu" if gpu is None else f"cuda:{gpu}"
