"""Checks the examples' output. test_manual.py runs them with the commands that the docs show."""

import re
from collections import Counter

import gstdepth
import numpy
import pytest


def test_device_pointers_finds_the_nearest_point(sandbox):
    found = re.findall(r"nearest (\S+) m", sandbox.run("build/examples/device-pointers"))
    with gstdepth.Pipeline("depthtestsrc num-buffers=5 ! appsink name=out") as pipeline:
        depths = [numpy.asarray(frame["image"]) for frame in pipeline.frames("out")]

    nearest_m = [depth[depth > 0].min() / 1000 for depth in depths]
    assert [float(z) for z in found] == pytest.approx(nearest_m, abs=0.02)


def test_z16_camera_writes_its_wall(sandbox):
    sandbox.run("build/examples/z16-camera")
    for number in range(3):
        header, body = (sandbox.folder / f"z16-{number}.ply").read_bytes().split(b"end_header\n", 1)
        rows = numpy.frombuffer(body, "<f4").reshape(
            int(re.search(rb"vertex (\d+)", header)[1]), -1
        )
        assert rows[:, 2] == pytest.approx(1 + 0.1 * number, abs=1e-4)


def test_pillars_reads_the_pipelines_own_memory(sandbox):
    pytest.importorskip("torch")
    output = sandbox.run("examples/pillars.py")
    addresses = re.findall(r"^[1-9]\d* pillars .* at (\w+), .* at (\w+)$", output, re.MULTILINE)

    assert len(addresses) == 3
    assert all(tensor == array for tensor, array in addresses)


def test_tracker_links_detections(sandbox):
    output = sandbox.run("examples/tracker.py", "--frames", "30")
    lengths = Counter(re.findall(r"track (\d+)", output))

    # How many frames a live pipeline gets through depends on the machine.
    assert max(lengths.values()) > 1
