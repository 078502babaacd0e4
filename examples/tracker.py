#!/usr/bin/env python3
"""Follows what flies between four live cameras, by linking each frame's detections into tracks.

For real cameras, replace the sources, and give cudamotionvoxel your calibration and range.
"""

from __future__ import annotations

import argparse
import itertools
from dataclasses import dataclass, field

import gstdepth
import numpy

REACH_M = 0.3
PATIENCE_S = 0.5


@dataclass
class Track:
    position: numpy.ndarray
    time_s: float
    velocity: numpy.ndarray = field(default_factory=lambda: numpy.zeros(3))
    number: int = field(default_factory=itertools.count(1).__next__)

    def miss_m(self, position: numpy.ndarray, time_s: float) -> float:
        expected = self.position + self.velocity * (time_s - self.time_s)
        return float(numpy.linalg.norm(position - expected))

    def move(self, position: numpy.ndarray, time_s: float) -> None:
        self.velocity = (self.velocity + (position - self.position) / (time_s - self.time_s)) / 2
        self.position, self.time_s = position, time_s


def link(tracks: list[Track], positions: numpy.ndarray, time_s: float) -> list[Track]:
    """Gives each detection, strongest first, to the free track that expects it most nearly."""
    free = [track for track in tracks if time_s - track.time_s < PATIENCE_S]
    seen = []
    for position in positions:
        misses = [track.miss_m(position, time_s) for track in free]
        if misses and min(misses) < REACH_M:
            seen.append(free.pop(misses.index(min(misses))))
            seen[-1].move(position, time_s)
        else:
            seen.append(Track(position, time_s))
    return seen + free


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=-1, help="stop after so many")
    frames = parser.parse_args().frames
    cameras = " ".join(
        f"depthtestsrc is-live=true output=picture targets=2 target-radius=0.05 camera={i} "
        f"num-buffers={frames} ! video/x-raw(ANY),width=320,height=240,framerate=15/1 ! m.sink_{i}"
        for i in range(4)
    )
    tracks: list[Track] = []

    with gstdepth.Pipeline(
        "cudamotionvoxel name=m range=-1.3,-1.3,0.4,1.3,1.3,2.1 voxel-size=0.05 "
        "latency=200000000 ! cudagridpeaks min-distance=0.2 ! "
        f"appsink name=out sync=false {cameras}"
    ) as pipeline:
        for frame in pipeline.frames("out"):
            time_s = (frame.pts or 0) / 1e9
            # Copy the array, since a track that kept a row of it would keep the whole frame.
            tracks = link(tracks, numpy.array(frame["position"]), time_s)
            for track in tracks:
                if track.time_s == time_s:
                    x, y, z = track.position
                    print(f"{time_s:.3f} s: track {track.number} at {x:.2f} {y:.2f} {z:.2f}")


if __name__ == "__main__":
    main()
