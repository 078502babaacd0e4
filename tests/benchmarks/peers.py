#!/usr/bin/env python3
"""Times the CPU back end beside Open3D and librealsense, in turns and on the same input.

    peers.py [PATTERN [SEED]]

Prints the median milliseconds of each. Needs depth-bench on the path, open3d and pyrealsense2.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy
import open3d
import pyrealsense2 as rs

PATTERN = sys.argv[1] if len(sys.argv) > 1 else ""
SEED = int(sys.argv[2]) if len(sys.argv) > 2 else 0
LENS = [-0.05, 0.06, 0.001, -0.001, -0.02]
TURNS = 3
alive = []


def time_peer(call):
    times, end = [], time.perf_counter() + 0.3
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * numpy.median(times)


def time_ours(pipeline):
    row = subprocess.run(["depth-bench", pipeline], capture_output=True, text=True, check=True)
    return float(row.stdout.split()[0])


def compare(label, pipeline, peer):
    if re.search(PATTERN, label):
        turns = [(time_ours(pipeline), time_peer(peer)) for _ in range(TURNS)]
        ours, theirs = numpy.median(turns, axis=0)
        print(f"{label:52} {ours:9.3f} {theirs:9.3f} {theirs / ours:6.1f}x", flush=True)


def launch(pipeline):
    subprocess.run(["gst-launch-1.0", "-q", *shlex.split(pipeline)], check=True)


def camera(name, width, height):
    focal = 0.7 * width
    intrinsics = {"fx": focal, "fy": focal, "cx": (width - 1) / 2, "cy": (height - 1) / 2}
    return {"name": name, "width": width, "height": height, "distortion": LENS, **intrinsics}


def realsense_frames(cameras, pictures):
    """A set of frames from a software device: depth, and colour from 5 cm to its right."""
    device, syncer, profiles = rs.software_device(), rs.syncer(), []
    kinds = [(rs.stream.depth, rs.format.z16, 2), (rs.stream.color, rs.format.rgb8, 3)]
    sensors = [device.add_sensor(entry["name"]) for entry in cameras]
    for sensor, entry, kind in zip(sensors, cameras, kinds, strict=True):
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height = stream.width, stream.height = entry["width"], entry["height"]
        lens.fx, lens.fy, lens.ppx, lens.ppy = (entry[key] for key in ("fx", "fy", "cx", "cy"))
        lens.model, lens.coeffs = rs.distortion.brown_conrady, LENS
        stream.type, stream.fmt, stream.bpp = kind
        stream.uid, stream.fps, stream.intrinsics = 2 * len(alive) + len(profiles), 30, lens
        profiles.append(sensor.add_video_stream(stream))
    sensors[0].add_read_only_option(rs.option.depth_units, 0.001)
    beside = rs.extrinsics()
    beside.rotation, beside.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [-0.05, 0, 0]
    profiles[0].register_extrinsics_to(profiles[1], beside)
    device.create_matcher(rs.matchers.default)
    alive.append((device, syncer, sensors, pictures))

    for sensor, profile in zip(sensors, profiles, strict=True):
        sensor.open(profile)
        sensor.start(syncer)
    for number in range(1, 6):
        for sensor, profile, pixels in zip(sensors, profiles, pictures, strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.stride, frame.bpp = pixels, *pixels.strides[:2]
            frame.timestamp, frame.frame_number, frame.depth_units = 33.3 * number, number, 0.001
            frame.domain = rs.timestamp_domain.hardware_clock
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)
        while (frames := syncer.try_wait_for_frames(100))[0]:
            if frames[1].size() == 2:
                return frames[1]
    raise RuntimeError("librealsense matched no frames")


def compare_depth(width, height):
    """Returns the picture's cloud."""
    cameras = [camera("depth", width, height), camera("color", width * 3 // 2, height * 3 // 2)]
    cameras[1]["pose"] = [1, 0, 0, 0.05, 0, 1, 0, 0, 0, 0, 1, 0]
    with open("rig.json", "w", encoding="utf-8") as rig:
        json.dump({"cameras": cameras}, rig)
    size = f"width={width} height={height}"
    launch(
        f"depthtestsrc num-buffers=1 noise=4 seed={SEED} ! video/x-raw,{size.replace(' ', ',')} ! "
        "filesink location=depth.raw"
    )
    depth = numpy.fromfile("depth.raw", "<u2").reshape(height, -1)
    color = numpy.zeros((cameras[1]["height"], cameras[1]["width"], 3), "u1")
    frames = realsense_frames(cameras, [depth, color])
    source = f'replay from="filesrc location=depth.raw ! rawvideoparse format=gray16-le {size}"'
    deproject = f"{source} ! cudadeproject calibration=rig.json camera=depth"
    name = f"{width}x{height}"

    def realsense(block):
        return partial(block.process, frames.get_depth_frame())

    compare(f"deproject {name}: librealsense", f"{deproject} ! finish", realsense(rs.pointcloud()))
    lens = open3d.camera.PinholeCameraIntrinsic(
        *(cameras[0][key] for key in ("width", "height", "fx", "fy", "cx", "cy"))
    )
    make_cloud = partial(
        open3d.geometry.PointCloud.create_from_depth_image, open3d.geometry.Image(depth), lens
    )
    compare(
        f"deproject {name}, compact: Open3D", f"{deproject} organized=false ! finish", make_cloud
    )
    if height != 720:
        return make_cloud()

    for step, block in [
        ("decimation=2", rs.decimation_filter()),
        ("spatial=true", rs.spatial_filter()),
        ("temporal=true", rs.temporal_filter()),
        ("holes=farthest", rs.hole_filling_filter()),
    ]:
        pipeline = f"{source} ! cudadepthfilter {step} ! finish"
        compare(f"filter {name}, {step}: librealsense", pipeline, realsense(block))
    picture = "videotestsrc num-buffers=1 ! video/x-raw,format=RGB,width=1920,height=1080"
    for view in "color", "depth":
        compare(
            f"align {name} to {view}: librealsense",
            f"cudaalign name=a to={view} calibration=rig.json ! finish "
            f'{source} ! a.depth replay from="{picture}" ! a.color',
            partial(rs.align(getattr(rs.stream, view)).process, frames),
        )
    return make_cloud()


def replay_cloud(cloud, memory="resident"):
    numpy.asarray(cloud.points, "<f4").tofile("cloud.bin")
    return f'replay memory={memory} from="filesrc location=cloud.bin ! pointclouddec layout=xyz"'


def compare_voxels(name, cloud, sizes):
    source = replay_cloud(cloud)
    for size in sizes:
        compare(
            f"centroid of {size} m, {name}: Open3D",
            f"{source} ! cudavoxelize voxel-size={size} ! finish",
            partial(cloud.voxel_down_sample, size),
        )


def compare_neighbors(name, cloud):
    source = replay_cloud(cloud)
    compare(
        f"normals, {name}: Open3D",
        f"{source} ! cudapointfeatures features=normals k=30 ! finish",
        partial(cloud.estimate_normals, open3d.geometry.KDTreeSearchParamKNN(30)),
    )
    compare(
        f"outliers, {name}: Open3D",
        f"{source} ! cudapointfilter mean-k=20 ! finish",
        partial(cloud.remove_statistical_outlier, 20, 1),
    )


def compare_files(cloud):
    source = replay_cloud(cloud, "pageable")
    for kind in "ply binary", "ply ascii", "pcd binary", "pcd ascii", "pcd compressed":
        suffix, encoding = kind.split()
        options = {"write_ascii": encoding == "ascii", "compressed": encoding == "compressed"}
        write = partial(open3d.io.write_point_cloud, f"cloud.{suffix}", cloud, **options)
        encode = f"pointcloudenc format={suffix} encoding={encoding}"
        compare(f"write {kind}: Open3D", f"{source} ! {encode} ! finish host=true", write)
        write()
        compare(
            f"read {kind}: Open3D",
            f"multifilesrc location=cloud.{suffix} loop=true ! pointclouddec ! finish host=true",
            partial(open3d.io.read_point_cloud, f"cloud.{suffix}"),
        )


def main():
    clouds = [compare_depth(*size) for size in [(320, 240), (640, 480), (1280, 720), (3840, 2160)]]
    tiny = clouds[0].select_by_index(range(5000))
    shuffled = open3d.geometry.PointCloud(clouds[2])
    numpy.random.default_rng(SEED).shuffle(numpy.asarray(shuffled.points))
    compare_voxels("5,000 points", tiny, [0.05])
    compare_voxels("1280x720", clouds[2], [0.02, 0.1])
    compare_voxels("1280x720 shuffled", shuffled, [0.02, 0.1])
    compare_voxels("3840x2160", clouds[3], [0.02])
    compare_files(clouds[1])
    compare_neighbors("5,000 points", tiny)
    compare_neighbors("640x480", clouds[1])


os.environ["GST_DEPTH_BACKEND"] = "cpu"
with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
    os.chdir(folder)
    main()
