"""Small files that stand in for those that the manual expects its reader to have.

To add one, write a function that makes it in the current sandbox, and name it in `@stands_in`.
It is called before the first block of a page whose text has one of those names.
"""

import json

import numpy

MAKERS = {}
FRAMES = 3
LENS = {"width": 640, "height": 480, "fx": 525, "fy": 525, "cx": 319.5, "cy": 239.5}


def stands_in(*names):
    def register(maker):
        MAKERS.update(dict.fromkeys(names, maker))
        return maker

    return register


def launch(sandbox, pipeline):
    sandbox.run("gst-launch-1.0", "-q", *pipeline.split())


def provide(sandbox, text, made):
    """Makes the files that `text` names, unless their maker is in the set `made`."""
    for name, maker in MAKERS.items():
        if name in text and maker not in made:
            made.add(maker)
            maker(sandbox)


def ring_camera(number):
    angle = number * 2 * numpy.pi / 3 + 0.3
    place = numpy.array([3 * numpy.cos(angle), 3 * numpy.sin(angle), 2])
    forward = ([0, 0, 1.2] - place) / numpy.linalg.norm([0, 0, 1.2] - place)
    right = numpy.cross(forward, [0, 0, 1]) / numpy.hypot(*forward[:2])
    pose = numpy.identity(4)
    pose[:3] = numpy.column_stack([right, numpy.cross(forward, right), forward, place])
    return {"name": f"cam{number}", **LENS, "pose": pose.tolist()}


@stands_in("rig.json")
def rig(sandbox):
    cameras = [ring_camera(number) for number in range(3)]
    (sandbox.folder / "rig.json").write_text(json.dumps({"cameras": cameras}))


@stands_in("cam0.mp4")
def recordings(sandbox):
    rig(sandbox)
    for number in range(3):
        launch(
            sandbox,
            f"depthtestsrc output=picture calibration=rig.json camera={number} "
            f"num-buffers={FRAMES} ! videoconvert ! video/x-raw,format=I420 ! jpegenc ! qtmux ! "
            f"filesink location=cam{number}.mp4",
        )


@stands_in("depth.png", "depth/")
def depth_pictures(sandbox):
    (sandbox.folder / "depth").mkdir()
    launch(
        sandbox,
        f"depthtestsrc num-buffers={FRAMES} ! videoconvert ! pngenc ! "
        "multifilesink location=depth/%05d.png",
    )
    (sandbox.folder / "depth.png").symlink_to("depth/00000.png")


def sweep(columns, seed=0):
    """Returns points on rough ground. The columns after x, y and z hold random values."""
    points = numpy.random.default_rng(seed).random((2000, columns), numpy.float32)
    points[:, :3] = points[:, :3] * [40, 40, 1] + [1, -20, -2]
    return points


@stands_in("velodyne/")
def kitti_sweeps(sandbox):
    (sandbox.folder / "velodyne").mkdir()
    for number in range(FRAMES):
        sweep(4, number).tofile(sandbox.folder / f"velodyne/{number:06}.bin")


@stands_in("sweep.pcd.bin")
def nuscenes_sweep(sandbox):
    sweep(5).tofile(sandbox.folder / "sweep.pcd.bin")


@stands_in("sweep.xyzirc")
def autoware_sweep(sandbox):
    sweep(4).tofile(sandbox.folder / "sweep.xyzirc")


@stands_in("rgbd.json")
def rgbd_rig(sandbox):
    cameras = [{"name": name, **LENS} for name in ("depth", "color")]
    (sandbox.folder / "rgbd.json").write_text(json.dumps({"cameras": cameras}))


@stands_in("color.png")
def color_picture(sandbox):
    launch(
        sandbox,
        "videotestsrc num-buffers=1 ! video/x-raw,format=RGB,width=640,height=480 ! pngenc ! "
        "filesink location=color.png",
    )


@stands_in("camera_info.yaml")
def ros_calibration(sandbox):
    (sandbox.folder / "camera_info.yaml").write_text(
        "image_width: 640\nimage_height: 480\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n"
        "projection_matrix: {data: [525, 0, 319.5, 0, 0, 525, 239.5, 0, 0, 0, 1, 0]}\n"
    )


@stands_in("calibration.toml")
def anipose_calibration(sandbox):
    (sandbox.folder / "calibration.toml").write_text(
        "[cam_0]\nsize = [640, 480]\nmatrix = [[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]]\n"
        "distortions = [0, 0, 0, 0, 0]\nrotation = [0, 0, 0]\ntranslation = [0, 0, 900]\n"
    )


@stands_in("scan.ply")
def scan(sandbox):
    launch(
        sandbox,
        "depthtestsrc num-buffers=1 ! cudadeproject ! pointcloudenc ! filesink location=scan.ply",
    )


@stands_in("recording.mkv")
def kinect_recording(sandbox):
    """YUY2 stands in for the depth track, because both have two bytes a pixel."""
    camera = {**LENS, "height": 576}
    (sandbox.folder / "calibration.json").write_text(json.dumps({"cameras": [camera]}))
    track = (
        f"videotestsrc num-buffers={FRAMES} ! "
        "video/x-raw,format=YUY2,width=640,height=576 ! queue ! mux."
    )
    launch(sandbox, f"matroskamux name=mux ! filesink location=recording.mkv {track} {track}")


@stands_in("motion_rig.json")
def benchmark_camera(sandbox):
    camera = {**LENS, "width": 7680, "height": 4320}
    (sandbox.folder / "motion_rig.json").write_text(json.dumps({"cameras": [camera]}))
    frames = numpy.zeros((2, 4320, 7680), numpy.uint8)
    frames[1, :100, :100] = 255
    frames.tofile(sandbox.folder / "motion_discs-0.1_cam0.gray8")
