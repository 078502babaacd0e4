"""Refuses work in a forked process that would wait for the threads of its parent.

A fork copies GLib's thread pools and ours, but not their threads. CUDA doesn't survive it either.
"""

import os

_has_threads = _is_orphaned = False


def note_threads() -> None:
    """Records that this process may have started threads."""
    global _has_threads
    _has_threads = True


def _note_fork() -> None:
    global _is_orphaned
    _is_orphaned = _has_threads


os.register_at_fork(after_in_child=_note_fork)


def is_orphaned() -> bool:
    """Returns whether the threads were started in a process that this one was forked from."""
    return _is_orphaned


def check() -> None:
    if _is_orphaned:
        raise RuntimeError(
            "this process was forked from one that had run a pipeline, and GStreamer's threads "
            "don't survive a fork. Use the start method 'spawn', as in "
            "DataLoader(..., multiprocessing_context='spawn') or "
            "multiprocessing.get_context('spawn')"
        )
