"""A folder that stands in for a user's checkout, with no window and no endless pipeline."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ["GST_DEPTH_BUILD"])
TIMEOUT_S = 120


class Command:
    """A child process, which starts when this object is made."""

    def __init__(self, arguments, folder, environment):
        self._output = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def stop(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def finish(self):
        """Returns its output, if it has succeeded."""
        try:
            self._process.wait(TIMEOUT_S)
        finally:
            self.stop()
        with self._output:
            self._output.seek(0)
            output = self._output.read()
        assert self._process.returncode == 0, output
        return output


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "build").symlink_to(BUILD)
        (folder / ".bin").mkdir()
        launch = f'"{HERE}/bounded_launch.py" "{shutil.which("gst-launch-1.0")}"'
        self._script("dev", 'test "$1" = run && shift && exec "$@"')
        self._script(".bin/python3", f'exec "{sys.executable}" "$@"')
        self._script(".bin/gst-launch-1.0", f'exec "{sys.executable}" {launch} "$@"')
        self._environment = {**os.environ, "PATH": f"{folder}/.bin:{os.environ['PATH']}"}

    def _script(self, name, line):
        (self.folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (self.folder / name).chmod(0o755)

    def start(self, *arguments):
        return Command(arguments, self.folder, self._environment)

    def run(self, *arguments):
        return self.start(*arguments).finish()
