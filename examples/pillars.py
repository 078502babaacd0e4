#!/usr/bin/env python3
"""Runs the first layer of PointPillars, in PyTorch, on the pipeline's own memory.

pillars.py [SWEEP.bin]    a KITTI sweep; with none, a test scene
"""

import sys

import gstdepth
import torch

if len(sys.argv) > 1:
    source = f'filesrc location="{sys.argv[1]}" ! pointclouddec layout=kitti'
    grid = "range=0,-39.68,-3,69.12,39.68,1 voxel-size=0.16,0.16,4"
else:
    source = "depthtestsrc num-buffers=3 ! cudadeproject"
    grid = "range=-4,-4,-1,4,4,3 voxel-size=0.16,0.16,4"

torch.manual_seed(0)
layer = torch.nn.Linear(10, 64)

with gstdepth.Pipeline(
    f"{source} ! cudavoxelize mode=pillars {grid} max-points=32 max-voxels=40000 ! "
    "appsink name=out sync=false"
) as pipeline:
    for frame in pipeline.frames("out"):
        features = torch.from_dlpack(frame["features"])
        with torch.no_grad():
            pillars = layer.to(features.device)(features).relu().amax(dim=1)
        print(
            f"{len(pillars)} pillars on {features.device}: the tensor is at "
            f"{features.data_ptr():#x}, the pipeline's array at {frame['features'].address:#x}"
        )
