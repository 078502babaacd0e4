"""What the Python module makes of the arrays and bytes that are pushed."""

import struct

import gstdepth
import numpy
import pytest
from pipelines import DEPROJECT, RAMP, RAMP_POINTS, pipeline_of, through, torch_device

SWEEP = numpy.array([[1, 2, 3, 0.5], [4, 5, 6, 0.25], [7, 8, 9, 1]], numpy.float32)


class Stranger:
    """An array of a library that gstdepth doesn't know."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __setitem__(self, index, value):
        self._array[index] = value

    def __getitem__(self, index):
        return Stranger(self._array[index])


@pytest.fixture(params=["numpy", "torch", "cupy", "stranger"])
def array_of(request, gpu):
    """Copies a NumPy array into the library under test, and onto the GPU if it can use that."""
    if request.param == "torch":
        torch = pytest.importorskip("torch")
        return lambda array: torch.tensor(array, device=torch_device(gpu))
    if request.param == "cupy":
        return pytest.importorskip("cupy").array if gpu is not None else pytest.skip("needs a GPU")
    return numpy.array if request.param == "numpy" else lambda array: Stranger(numpy.array(array))


def wrapped(data, **options):
    return gstdepth.Frame(gstdepth.wrap(data, **options))


@pytest.mark.parametrize("kind", ["image", "cloud"])
def test_an_array_can_be_refilled_after_a_push(array_of, kind):
    array = array_of(numpy.zeros((300, 3), numpy.float32))
    with pipeline_of(DEPROJECT if kind == "image" else "appsrc name=in ! cudapointfilter") as p:
        for number in range(1, 31):
            array[...] = number
            p.push("in", array if kind == "image" else {"position": array})
        array[...] = -1
        p.end("in")
        depths = [set(numpy.asarray(frame["position"])[:, 2]) for frame in p.frames("out")]

    assert depths == [{number} for number in range(1, 31)]


def test_a_copy_keeps_its_place_on_a_busy_stream(torch, gpu):
    if gpu is None:
        pytest.skip("needs a GPU")
    with torch.cuda.stream(torch.cuda.Stream()), pipeline_of(DEPROJECT) as pipeline:
        depth = torch.zeros(480, 640, device="cuda")
        for number in range(1, 31):
            torch.cuda._sleep(10_000_000)
            pipeline.push("in", depth.fill_(number))
            depth.fill_(-1)
        pipeline.end("in")
        copies = [torch.from_dlpack(f["position"], copy=True) for f in pipeline.frames("out")]
        depths = [copy[:, 2].unique().tolist() for copy in copies]

    assert depths == [[number] for number in range(1, 31)]


def test_bytes_can_be_refilled_after_a_push():
    records = bytearray(12)
    with pipeline_of("appsrc name=in ! pointclouddec layout=xyz") as pipeline:
        for number in range(30):
            struct.pack_into("<3f", records, 0, number, 0, 0)
            pipeline.push("in", records)
        pipeline.end("in")
        xs = [numpy.asarray(frame["position"])[0, 0] for frame in pipeline.frames("out")]

    assert xs == list(range(30))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_strided_depth_of_any_float_is_metres(array_of, dtype):
    depth = array_of(RAMP.repeat(2, axis=1).astype(dtype))[:, ::2]
    assert numpy.array_equal(through(DEPROJECT, depth)["position"], RAMP_POINTS)


@pytest.mark.parametrize(
    "depth",
    [
        (RAMP * 10000).astype(">u2"),
        (RAMP * 10000).astype(numpy.int32),
        (RAMP * 10000).astype(numpy.uint16)[..., None],
        numpy.asfortranarray(RAMP * 10),
        (RAMP[::-1] * 10)[::-1],
    ],
    ids=["big-endian", "int32", "one-channel", "column-major", "flipped"],
)
def test_depth_as_other_libraries_load_it(depth):
    points = numpy.asarray(through(DEPROJECT, depth)["position"])
    assert points == pytest.approx(numpy.array(RAMP_POINTS) * 10)


def test_a_networks_output_is_pushed(torch, gpu):
    depth = torch.tensor(RAMP.T, device=torch_device(gpu), requires_grad=True).bfloat16().T
    assert numpy.array_equal(through(DEPROJECT, depth)["position"], RAMP_POINTS)


def test_columns_of_a_float64_table_are_a_cloud(array_of):
    table = array_of(numpy.array([[1, 2, 3, 0, 0, 1, 1.7e9 + 0.001], [4, 5, 6, 1, 0, 0, 0]]))
    frame = wrapped({"position": table[:, :3], "normal": table[:, 3:6], "time": table[:, 6]})

    assert numpy.array_equal(frame["position"], RAMP)
    assert frame["normal"].dtype == numpy.float32
    assert numpy.asarray(frame["time"]).tolist() == [1.7e9 + 0.001, 0]


def test_map_coordinates_keep_their_precision_as_in_a_file(array_of):
    points = numpy.array(
        [[500000.123, 4878000.456, 12.5], [500100.789, 4878200.012, 13], [numpy.nan] * 3]
    )
    header = "ply\nformat binary_little_endian 1.0\nelement vertex 3\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
    file = through("appsrc name=in ! pointclouddec", header.encode() + points.tobytes())
    frame = wrapped({"position": array_of(points)})
    moved = wrapped({"position": array_of(points)}, origin=(1, 2, 3))
    again = wrapped(frame)

    assert frame.origin == file.origin
    for each, expected in ((frame, points), (again, points), (moved, numpy.add(points, (1, 2, 3)))):
        world = numpy.asarray(each["position"]) + numpy.array(each.origin)
        assert world == pytest.approx(expected, abs=1e-4, rel=0, nan_ok=True)


def test_a_cloud_too_wide_for_float32_warns():
    with pytest.warns(gstdepth.PipelineWarning, match="100000 m wide"):
        gstdepth.wrap({"position": numpy.array([[4e6, 0, 0], [4.1e6, 0, 0]])})


@pytest.mark.parametrize(
    ("color", "dtype", "alpha"),
    [
        ([255, 102, 0], "uint8", 255),
        ([255, 102, 0, 7], "uint8", 7),
        ([255, 102, 0], "int64", 255),
        ([255, 102, 0], "float32", 255),
        ([1, 0.4, 0], "float64", 255),
        ([1, 0.4, 0, 0.2], "float32", 51),
        ([65535, 102 * 257, 0], "int32", 255),
    ],
)
def test_colours_become_rgba(array_of, color, dtype, alpha):
    colors = numpy.array([color, color], dtype)
    frame = wrapped({"position": array_of(RAMP), "color": array_of(colors)})
    picture = wrapped(array_of(colors[None]))

    assert numpy.asarray(frame["color"]).tolist() == [[255, 102, 0, alpha]] * 2
    assert numpy.asarray(picture["image"])[0, 1].tolist() == [255, 102, 0, alpha][: len(color)]


def test_an_empty_cloud_is_pushed(array_of):
    nothing = array_of(numpy.zeros((0, 3)))
    assert wrapped({"position": nothing, "color": nothing})["color"].shape == (0, 4)


@pytest.mark.parametrize(
    "records",
    [SWEEP.tobytes(), memoryview(SWEEP), SWEEP, SWEEP.ravel(), numpy.asfortranarray(SWEEP), b""],
    ids=["bytes", "memoryview", "rows", "flat", "column-major", "none"],
)
def test_packed_records_are_a_cloud(records):
    with pipeline_of("appsrc name=in ! cudapointfilter") as pipeline:
        pipeline.push("in", records, layout="kitti", pts=5)
        frame = next(pipeline.frames("out"))
    expected = SWEEP if len(records) else SWEEP[:0]

    assert frame.pts == 5
    assert numpy.array_equal(frame["position"], expected[:, :3])
    assert numpy.array_equal(frame["intensity"], expected[:, 3])


def test_the_caps_of_an_appsrc_add_to_an_array():
    caps = "video/x-depth,format=F32LE,width=3,height=2,framerate=15/1"
    frame = through(f"appsrc name=in caps={caps}", RAMP)

    assert "framerate=(fraction)15/1" in frame.sample.get_caps().to_string()
    assert numpy.array_equal(through(f"appsrc name=in caps={caps}", RAMP.tobytes())["image"], RAMP)
    with pytest.raises(ValueError, match="say BGR, but the array is RGB"):
        through(
            "appsrc name=in caps=video/x-raw,format=BGR,width=2,height=2",
            numpy.zeros((2, 2, 3), numpy.uint8),
        )


@pytest.mark.parametrize(
    ("data", "layout", "error", "cause"),
    [
        (RAMP.astype(numpy.int32) * 20000, None, ValueError, "to 120000, but depth in steps"),
        (numpy.ma.masked_less(RAMP, 2), None, TypeError, "filled"),
        ({"position": RAMP, "color": -RAMP}, None, ValueError, "'color' has values from -6"),
        (numpy.zeros(2, [("x", "f4")]), None, TypeError, "layout"),
        ({"position": SWEEP}, None, gstdepth.Error, r"F32 \[N,3\]"),
        (SWEEP.tobytes()[1:], "kitti", gstdepth.Error, "47 bytes are not a whole number"),
        (SWEEP, "xyz", ValueError, "rows of 16 bytes, but layout=xyz has records of 12"),
        (SWEEP.astype(numpy.float64), "kitti", ValueError, "float64"),
        (SWEEP, "velodyne", gstdepth.Error, "velodyne"),
        (SWEEP.tobytes(), None, ValueError, "layout"),
    ],
)
def test_what_cannot_be_pushed_is_refused(data, layout, error, cause):
    with pipeline_of("appsrc name=in ! cudavoxelize") as p, pytest.raises(error, match=cause):
        p.push("in", data, layout=layout)


def test_a_cloud_is_not_decoded_again():
    with pytest.raises(ValueError, match="takes bytes"):
        through("appsrc name=in ! pointclouddec layout=xyz", {"position": RAMP})


def test_seconds_are_not_taken_for_nanoseconds():
    with pytest.raises(ValueError, match="looks like seconds"):
        gstdepth.wrap(RAMP, pts=1 / 30)


@pytest.mark.parametrize("form", ["", "! application/x-point-cloud"])
def test_a_frame_that_is_pushed_again_keeps_what_it_knows(form):
    frame = through(f"{DEPROJECT} pose=1,0,0,5e5,0,1,0,0,0,0,1,0 {form}", RAMP)
    again = through("appsrc name=in ! cudapointfilter keep-organized=true", frame)

    assert frame.cameras and frame.origin[0] > 0
    assert (again.cameras, again.origin, again.image_size) == (frame.cameras, frame.origin, (3, 2))
    assert numpy.array_equal(again["position"], frame["position"])
