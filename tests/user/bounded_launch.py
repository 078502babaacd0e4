"""Runs a gst-launch-1.0, given as the first argument, on a pipeline that is made to end."""

import os
import sys

REPLACED = {"autovideosink": ["fakesink"], "v4l2src": ["videotestsrc"]}
ENDLESS = {"depthtestsrc", "videotestsrc", "v4l2src", "loop=true"}
FRAMES = 4


def bound(element):
    """Rewrites the words of one element so that it ends and needs no window or camera."""
    if ENDLESS.intersection(element) and not any("num-buffers=" in word for word in element):
        element = [*element, f"num-buffers={FRAMES}"]
    if "v4l2src" in element:
        element = [word for word in element if not word.startswith("device=")]
    return [new for word in element for new in REPLACED.get(word, [word])]


program, *words = sys.argv[1:]
elements = [[]]
for word in words:
    if word == "!" or word in ENDLESS - {"loop=true"}:
        elements.append([])
    elements[-1].append(word)
os.execv(program, [program, "--no-fault", *(word for each in elements for word in bound(each))])
