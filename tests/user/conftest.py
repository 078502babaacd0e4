"""Reports in TAP, as the C tests do, and gives tests a shell like a user's."""

import os
import sys

import pytest
from sandbox import Sandbox

reports = []


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        reports.append(report)


def pytest_collectreport(report):
    if report.failed:
        reports.append(report)


def pytest_unconfigure(config):
    if config.pluginmanager.has_plugin("terminalreporter"):
        return
    print(f"1..{len(reports)}")
    for number, report in enumerate(reports, 1):
        skip = f" # SKIP {report.longrepr[2]}" if report.skipped else ""
        print(f"{'not ok' if report.failed else 'ok'} {number} {report.nodeid}{skip}")
        if report.failed:
            print(report.longreprtext, file=sys.stderr)


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="module")
def gpu():
    """The number of the GPU under test, or None."""
    # GLib reads G_DEBUG when it is loaded, so this import comes after that is set.
    from pipelines import pipeline_of

    with pipeline_of("depthtestsrc name=source num-buffers=1") as pipeline:
        return 0 if pipeline["source"].props.stats.get_string("backend") == "cuda" else None


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


os.environ["G_DEBUG"] = "fatal-criticals"
