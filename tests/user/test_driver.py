"""What happens with an NVIDIA driver that is older than the build needs."""

import pytest
from sandbox import BUILD

pytestmark = pytest.mark.skipif(
    "HAVE_CUDA 1" not in (BUILD / "config.h").read_text(), reason="needs a build with CUDA"
)

CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE = 0, 100
PIPELINE = "depthtestsrc num-buffers=1 ! cudadeproject ! fakesink"


def launch_with_driver(sandbox, init_result):
    """Runs the pipeline on a stand-in for the driver of CUDA 11.4, and returns its log."""
    (sandbox.folder / "driver.c").write_text(
        f"int cuInit (unsigned flags) {{ return {init_result}; }}\n"
        "int cuDriverGetVersion (int *version) { *version = 11040; return 0; }\n"
    )
    sandbox.run("cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")
    settings = "LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH GST_DEPTH_BACKEND=auto GST_DEBUG=depth:4"
    return sandbox.run("sh", "-c", f"{settings} gst-launch-1.0 {PIPELINE}; echo status $?")


def test_with_no_gpu_the_cpu_is_used(sandbox):
    log = launch_with_driver(sandbox, CUDA_ERROR_NO_DEVICE)

    assert "computing on the CPU" in log
    assert "status 0" in log


def test_with_a_gpu_the_error_names_both_versions(sandbox):
    log = launch_with_driver(sandbox, CUDA_SUCCESS)

    assert "driver is for CUDA 11.4, but this build needs one for CUDA 1" in log
    assert "status 0" not in log
