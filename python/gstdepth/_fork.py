"""Refuses work in a forked process that would wait for the threads of its parent.

A fork copies GLib's thread pools and ours, but not their threads. CUDA doesn't survive it either.
"""

from __future__ import annotations

import os

_owner_pid: int | None = None


def note_threads() -> None:
    """Records that this process may have started threads."""
    global _owner_pid
    _owner_pid = _owner_pid or os.getpid()


def is_orphaned() -> bool:
    """Returns whether the threads were started in a process that this one was forked from."""
    return _owner_pid is not None and _owner_pid != os.getpid()


def check() -> None:
    if is_orphaned():
        raise RuntimeError(
            "this process was forked from one that had run a pipeline, and GStreamer's threads "
            "don't survive a fork. Use the start method 'spawn', as in "
            "DataLoader(..., multiprocessing_context='spawn') or "
            "multiprocessing.get_context('spawn')"
        )
