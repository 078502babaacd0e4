"""The Python module."""

import gc
import weakref

import gstdepth
import numpy
import pytest
from pipelines import DEPROJECT, HARD, RAMP, RAMP_POINTS, SCENE, pipeline_of, through, torch_device


def test_arrays_are_those_of_the_plain_file(gpu):
    load = pytest.importorskip("safetensors.numpy").load
    with pipeline_of(SCENE.format(3), HARD) as pipeline:
        frames = list(pipeline.frames("out"))
    with pipeline_of(SCENE.format(3), HARD, "application/x-tensors") as pipeline:
        files = list(pipeline.frames("out"))

    assert [frame.pts for frame in frames] == [0, 33333333, 66666666]
    assert len(files) == len(frames)
    for frame, file in zip(frames, files):
        buffer = file.sample.get_buffer()
        expected = load(buffer.extract_dup(0, buffer.get_size()))
        assert (frame.device, file.device) == (gpu, None)
        for each in (frame, file):
            assert set(each) == set(expected)
            assert each.counter("voxels") == len(expected["voxels"])
            for name, array in each.items():
                assert array.shape == expected[name].shape
                assert numpy.asarray(array).dtype == expected[name].dtype
                assert numpy.array_equal(array, expected[name])


def test_numpy_shares_host_memory_and_keeps_it_alive():
    points = numpy.array(RAMP_POINTS, numpy.float32)
    address, alive = points.ctypes.data, weakref.ref(points)
    frame = gstdepth.Frame(
        gstdepth.wrap({"position": points}, origin=(5e6, 0.25, -1), pts=7, copy=False)
    )
    arrays = [numpy.asarray(frame["position"]), numpy.from_dlpack(frame["position"])]
    unused = frame["position"].__dlpack__()

    assert (frame.origin, frame.pts, frame.image_size, frame.slot) == (
        (5e6, 0.25, -1),
        7,
        None,
        None,
    )
    assert [array.ctypes.data for array in arrays] == [address, address]
    assert not arrays[0].flags.writeable
    del points, frame
    holders = [*arrays, unused]
    del arrays, unused
    while holders:
        gc.collect()
        assert alive() is not None
        holders.pop()
    assert alive() is None


def test_a_tensor_is_the_pipelines_memory_and_outlasts_1000_frames(torch, gpu):
    with pipeline_of(SCENE.format(1001), HARD) as pipeline:
        frames = pipeline.frames("out")
        first = next(frames)
        held, address = torch.from_dlpack(first["voxels"]), first["voxels"].address
        expected = numpy.array(first["voxels"])
        del first
        later = [frame["voxels"].address for frame in frames]

    assert held.device == torch.device(torch_device(gpu))
    assert held.data_ptr() == address
    assert len(later) == 1000 and address not in later and len(set(later)) < 20
    assert expected.any() and numpy.array_equal(held.cpu().numpy(), expected)


@pytest.mark.parametrize(
    "depth",
    [
        RAMP,
        (RAMP * 1000).astype(numpy.uint16),
        numpy.pad(RAMP, 2)[2:-2, 2:-2],
        numpy.frombuffer(RAMP.tobytes(), numpy.float32).reshape(2, 3),
    ],
    ids=["metres", "steps", "cropped", "read-only"],
)
def test_depth_is_pushed(depth):
    frame = through(DEPROJECT, depth)

    assert frame.image_size == (3, 2)
    assert frame.cameras[0]["fy"] == 4
    assert numpy.asarray(frame["position"]) == pytest.approx(numpy.array(RAMP_POINTS), abs=1e-5)


def test_tensors_are_pushed_from_where_they_lie(torch, gpu):
    depth = torch.tensor(RAMP, device=torch_device(gpu))
    assert gstdepth.Frame(gstdepth.wrap(depth, copy=False))["image"].address == depth.data_ptr()
    points = torch.from_dlpack(through(DEPROJECT, depth)["position"])
    assert points.cpu().numpy() == pytest.approx(numpy.array(RAMP_POINTS), abs=1e-5)

    cloud = {"position": points, "intensity": torch.arange(6.0, device=points.device)}
    thin = through("appsrc name=in ! cudavoxelize voxel-size=100", cloud)
    assert torch.from_dlpack(thin["intensity"]).tolist() == [2.5]


def test_a_picture_goes_through_other_elements():
    picture = numpy.arange(2 * 5 * 3, dtype=numpy.uint8).reshape(2, 5, 3)
    frame = through("appsrc name=in ! videoconvert ! video/x-raw,format=BGR", picture)

    assert numpy.array_equal(frame["image"], picture[..., ::-1])
    assert numpy.array_equal(numpy.from_dlpack(frame["image"]), picture[..., ::-1])


def test_an_element_writes_into_supplied_tensors(torch, gpu):
    slots = [{"voxels": torch.ones(1, 500, 4, 3, device=torch_device(gpu))} for _ in range(2)]
    with pipeline_of(SCENE.format(9), f"{HARD} rows=500") as pipeline:
        expected = [numpy.asarray(frame["voxels"]) for frame in pipeline.frames("out")]
    assert len(expected) == 9
    pipeline = pipeline_of(SCENE.format(9), f"{HARD} rows=500")
    gstdepth.supply(pipeline["out"], slots)

    with pipeline:
        for frame in pipeline.frames("out"):
            frame.use_on_stream()
            written = slots[frame.slot]["voxels"]
            assert frame["voxels"].address == written.data_ptr()
            assert numpy.array_equal(written[0].cpu().numpy(), expected.pop(0))
    assert not expected


def test_a_gpu_array_can_be_asked_for_on_the_host(gpu):
    if gpu is None:
        pytest.skip("needs a GPU")
    array = through(DEPROJECT, RAMP)["position"]

    assert numpy.array_equal(numpy.from_dlpack(array, device="cpu"), array)
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(1, 0), copy=False)


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (RAMP.astype(numpy.float64), gstdepth.Error, r"not F64 \[2,3\]"),
        (RAMP.T, gstdepth.Error, "contiguous"),
        (RAMP[:0], gstdepth.Error, r"not F32 \[0,3\]"),
        (RAMP.tolist(), TypeError, "__dlpack__"),
        ({"points": RAMP}, gstdepth.Error, 'needs an array "position"'),
        ({"position": RAMP, "ring": RAMP[0]}, gstdepth.Error, "3 rows for 2 points"),
    ],
)
def test_what_cannot_be_lent_is_refused(data, error, cause):
    with pytest.raises(error, match=cause):
        gstdepth.wrap(data, copy=False)


def test_a_copy_is_the_callers_own(torch, gpu):
    frame = through(DEPROJECT, RAMP)
    copy = torch.from_dlpack(frame["position"].__dlpack__(copy=True))
    assert "dltensor_versioned" in repr(frame["position"].__dlpack__(copy=True, max_version=(1, 0)))

    assert copy.device == torch.device(torch_device(gpu))
    assert copy.cpu().numpy() == pytest.approx(numpy.array(RAMP_POINTS))
    copy.zero_()
    assert numpy.asarray(frame["position"]) == pytest.approx(numpy.array(RAMP_POINTS))


def test_from_dlpack_copies(gpu):
    pytest.importorskip("numpy", "2.3")
    torch = pytest.importorskip("torch", "2.9")
    padded = numpy.pad(RAMP, 2)
    image = gstdepth.Frame(gstdepth.wrap(padded[2:-2, 2:-2], copy=False))["image"]
    empty = through(f"{DEPROJECT} ! cudavoxelize", RAMP * 0)["position"]
    points = through(DEPROJECT, RAMP)["position"]

    for array, expected in ((image, RAMP), (empty, numpy.zeros((0, 3))), (points, RAMP_POINTS)):
        copies = [
            numpy.from_dlpack(array, device="cpu", copy=True),
            torch.from_dlpack(array, copy=True),
        ]
        for copy in copies:
            assert numpy.array_equal(torch.as_tensor(copy).cpu(), expected)
            copy[...] = -1
        assert numpy.array_equal(array, expected)


def test_frames_and_arrays_describe_themselves():
    cloud = {"position": RAMP, "ring": numpy.zeros(2, numpy.uint16)}
    frame = gstdepth.Frame(gstdepth.wrap(cloud, pts=1_500_000_000))

    assert (
        repr(frame)
        == "<gstdepth.Frame at 1.500 s on the host: position float32[2, 3], ring uint16[2]>"
    )
    assert repr(frame["ring"]) == "<gstdepth.Array 'ring' uint16[2] on the host>"


def test_mistakes_are_named():
    frame = through(DEPROJECT, RAMP)
    with pytest.raises(KeyError, match="only position"):
        frame["colour"]
    with pytest.raises(KeyError, match="no counter"):
        frame.counter("voxels")
    with pytest.raises(BufferError):
        frame["position"].__dlpack__(dl_device=(2, 99))
    with pytest.raises(gstdepth.Error, match="nosuchelement"):
        pipeline_of("nosuchelement")
    with pytest.raises(RuntimeError, match="with"):
        next(pipeline_of(DEPROJECT).frames("out"))
    with pipeline_of(DEPROJECT) as pipeline:
        with pytest.raises(TypeError, match="not an appsink"):
            next(pipeline.frames("in"))
        with pytest.raises(ValueError, match="own pts"):
            pipeline.push("in", gstdepth.wrap(RAMP), pts=1)
        pipeline.end("in")
        with pytest.raises(gstdepth.Error, match="takes no more"):
            pipeline.push("in", RAMP)


def test_a_pipelines_error_is_raised():
    with pytest.raises(gstdepth.Error, match="file: "), pipeline_of("filesrc name=file"):
        pass
    with pytest.raises(gstdepth.Error, match=r"blind: .*fx"):
        through("appsrc name=in ! cudadeproject name=blind", RAMP)


def test_wait_completes_the_files(tmp_path):
    csv = tmp_path / "points.csv"
    with gstdepth.Pipeline(
        f"{DEPROJECT} ! pointcloudenc format=csv ! filesink location={csv}"
    ) as p:
        p.push("in", RAMP, pts=2_000_000_000)
        p.end("in")
        p.wait()
        rows = numpy.loadtxt(csv, delimiter=",", skiprows=1)

    assert rows.tolist() == [[2, *point] for point in RAMP_POINTS]
