"""How a pipeline of the Python module ends, fails, and keeps pace with its program."""

import faulthandler
import threading
import time
import warnings

import gstdepth
import numpy
import pytest
from pipelines import DEPROJECT, RAMP, RAMP_POINTS, SCENE, pipeline_of

SINK = "appsink name=out sync=false"
ENDLESS = SCENE.format(-1)


@pytest.fixture(autouse=True)
def no_deadlock():
    faulthandler.dump_traceback_later(100, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def csv(tmp_path):
    """A slow branch that writes a table, and a function that reads the table's rows."""
    path = tmp_path / "points.csv"
    branch = f"identity sleep-time=5000 ! pointcloudenc format=csv ! filesink location={path}"
    return branch, lambda: numpy.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def count(frames):
    return sum(1 for _ in frames)


@pytest.mark.parametrize("ends", [True, False])
@pytest.mark.parametrize("beside", ["", f"t. ! queue ! {SINK}", "videotestsrc ! fakesink"])
def test_leaving_finishes_what_was_pushed(csv, ends, beside):
    branch, rows = csv
    with gstdepth.Pipeline(f"{DEPROJECT} ! tee name=t ! queue ! {branch} {beside}") as pipeline:
        for number in range(20):
            pipeline.push("in", RAMP, pts=number)
        if ends:
            pipeline.end("in")

    assert rows()[:, 1:].tolist() == RAMP_POINTS * 20


def test_leaving_finishes_a_file_beside_a_sink_that_was_read(csv):
    branch, rows = csv
    with gstdepth.Pipeline(
        f"{SCENE.format(20)} ! tee name=t ! queue ! {branch} t. ! queue ! {SINK}"
    ) as p:
        assert count(p.frames("out")) == 20

    assert len(set(rows()[:, 0])) == 20


def test_an_endless_source_is_ended_or_else_warned_of(csv):
    branch, rows = csv
    pipeline = gstdepth.Pipeline(f"{ENDLESS} ! tee name=t ! queue ! {branch} t. ! queue ! {SINK}")
    with pytest.warns(gstdepth.PipelineWarning, match="filesink.*incomplete"), pipeline:
        next(pipeline.frames("out"))
    with warnings.catch_warnings(), pipeline:
        warnings.simplefilter("error")
        next(pipeline.frames("out"))
        pipeline.end()

    assert len(rows()) > 0 and len(rows()) % (64 * 48) == 0


def test_leaving_raises_an_error_only_once():
    pipeline = gstdepth.Pipeline("appsrc name=in ! cudadeproject ! fakesink")
    with pytest.raises(gstdepth.Error, match="fx"), pipeline:
        pipeline.push("in", RAMP)
    with pipeline, pytest.raises(gstdepth.Error, match="fx"):
        pipeline.push("in", RAMP)
        pipeline.wait()


@pytest.mark.parametrize("queue", ["", "queue !", "queue ! identity sleep-time=60000 !"])
@pytest.mark.parametrize("pause_s", [0, 0.2])
def test_the_frames_before_an_error_arrive(tmp_path, queue, pause_s):
    file = tmp_path / "cut.frames"
    with gstdepth.Pipeline(f"{SCENE.format(20)} ! filesink location={file}") as pipeline:
        pipeline.wait()
    file.write_bytes(file.read_bytes()[:-100])
    times = []

    with (
        pytest.raises(gstdepth.Error, match=r"cut\.frames"),
        gstdepth.Pipeline(f"filesrc location={file} ! pointclouddec ! {queue} {SINK}") as pipeline,
    ):
        time.sleep(pause_s)
        times.extend(frame.pts for frame in pipeline.frames("out"))
    assert times == [number * 10**9 // 30 for number in range(19)]


def test_an_error_in_another_branch_ends_an_endless_one():
    description = f"{ENDLESS} ! {SINK} {SCENE.format(9)} ! identity error-after=3 ! fakesink"
    with pytest.raises(gstdepth.Error, match="identity"), gstdepth.Pipeline(description) as p:
        count(p.frames("out"))


@pytest.mark.parametrize("sink", [SINK, "fakesink"])
def test_a_warning_reaches_the_program(sink):
    limited = "cudavoxelize name=limited voxel-size=0.1 max-voxels=2"
    with (
        pytest.warns(gstdepth.PipelineWarning, match="limited: ") as caught,
        gstdepth.Pipeline(f"{DEPROJECT} ! {limited} ! {sink}") as pipeline,
    ):
        pipeline.push("in", RAMP)
        if sink == SINK:
            next(pipeline.frames("out"))

    assert [warning.filename for warning in caught] == [__file__]


def test_a_source_waits_for_a_slow_reader():
    with gstdepth.Pipeline(f"{ENDLESS} name=last ! {SINK}") as pipeline:
        frames = pipeline.frames("out")
        for _ in range(5):
            next(frames)
            time.sleep(0.1)
        assert pipeline["last"].props.stats.get_value("frames") <= 5 + 4 + 1


def test_a_pushing_thread_waits_for_a_slow_reader():
    def produce():
        for number in range(100):
            pipeline.push("in", RAMP, pts=number)
            pushed.append(number)
        pipeline.end("in")

    pushed, ahead = [], []
    with gstdepth.Pipeline(f"{DEPROJECT} ! {SINK}") as pipeline:
        threading.Timer(0.2, produce).start()
        for frame in pipeline.frames("out"):
            time.sleep(0.005)
            ahead.append(len(pushed) - frame.pts)

    assert len(ahead) == 100 and max(ahead) < 30


@pytest.mark.parametrize("source", ["", "block=true max-buffers=1"])
@pytest.mark.parametrize("waits", [False, True])
def test_many_frames_are_pushed_before_any_is_read(source, waits):
    with gstdepth.Pipeline(f"{DEPROJECT.replace('!', source + ' !')} ! {SINK}") as pipeline:
        for number in range(300):
            pipeline.push("in", RAMP, pts=number)
        pipeline.end("in")
        if waits:
            pipeline.wait()
        assert [frame.pts for frame in pipeline.frames("out")] == list(range(300))


def test_one_input_is_pushed_long_before_the_other(csv):
    branch, rows = csv
    with gstdepth.Pipeline(
        f"cudapointmerge name=m ! {branch} appsrc name=a ! m. appsrc name=b ! m."
    ) as p:
        for name in "ab":
            for number in range(40):
                p.push(name, {"position": RAMP}, pts=number * 10**8, duration=10**8)

    assert len(rows()) == 40 * 4


def test_one_sink_is_read_to_its_end_before_another():
    branches = (
        f"tee name=t ! queue ! {SINK} t. ! queue max-size-buffers=1 ! appsink name=late sync=false"
    )
    with gstdepth.Pipeline(f"{SCENE.format(100)} ! {branches}") as pipeline:
        assert [count(pipeline.frames(name)) for name in ("out", "late")] == [100, 100]


def test_leaving_waits_for_a_reading_thread():
    def consume():
        for frame in pipeline.frames("out"):
            times.append(frame.pts)
            started.set()
            time.sleep(0.01)

    times, started = [], threading.Event()
    with pipeline_of(DEPROJECT) as pipeline:
        reader = threading.Thread(target=consume)
        reader.start()
        for number in range(10):
            pipeline.push("in", RAMP, pts=number)
        started.wait()
    reader.join()

    assert times == list(range(10))


LOADER = """
import sys, gstdepth
from torch.utils.data import DataLoader, Dataset

class Scenes(Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        with gstdepth.Pipeline(f"{sys.argv[1]} ! appsink name=out") as pipeline:
            return next(pipeline.frames("out"))["position"].shape[0]

def load(method):
    loader = DataLoader(Scenes(), None, num_workers=1, multiprocessing_context=method)
    try:
        print(method, list(loader))
    except Exception as error:
        print(method, type(error).__name__, *str(error).split())

if __name__ == "__main__":
    load("fork")
    if len(sys.argv) > 2:
        Scenes()[0]
        load("fork")
        load("spawn")
"""


def test_a_forked_worker_works_or_says_to_spawn(torch, sandbox):
    (sandbox.folder / "load.py").write_text(LOADER)
    output = sandbox.run("python3", "-W", "ignore", "load.py", SCENE.format(1), "parent")
    first, second, third = output.splitlines()

    assert (first, third) == ("fork [3072, 3072]", "spawn [3072, 3072]")
    assert second.startswith("fork RuntimeError") and "multiprocessing_context='spawn'" in second


def test_a_workers_error_reaches_its_parent(torch, sandbox):
    (sandbox.folder / "load.py").write_text(LOADER)
    assert "nosuchelement" in sandbox.run("python3", "load.py", "nosuchelement")
