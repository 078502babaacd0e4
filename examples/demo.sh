#!/usr/bin/env bash
# Runs a depth pipeline and a multi-camera pipeline on built-in scenes, and writes what they make.
#
#   demo.sh FOLDER
set -euo pipefail
out=${1:?usage: demo.sh FOLDER}
frames=90
mkdir -p "$out"

# timed TITLE PIPELINE...
timed() {
  local title=$1 log
  shift
  log=$(LC_ALL=C GST_DEBUG=depth:4 GST_DEBUG_NO_COLOR=1 gst-launch-1.0 "$@" 2>&1) || {
    echo "$log" >&2
    return 1
  }
  awk -v title="$title" -v frames=$frames '
    sub(/.*computing on /, "") && !device { device = $0 }
    sub(/^Execution ended after /, "") { split($0, t, ":"); seconds = t[1] * 3600 + t[2] * 60 + t[3] }
    END { printf "%s: %.0f frames a second on %s\n", title, frames / seconds, device }' <<<"$log"
}

# cameras FRAMES
cameras() {
  for camera in 0 1 2 3; do
    echo "depthtestsrc output=picture noise=2 camera=$camera num-buffers=$1 ! m.sink_$camera"
  done
}

depth=(cudadeproject ! cudavoxelize voxel-size=0.02)
timed 'Depth to voxels' depthtestsrc num-buffers=$frames ! "${depth[@]}" ! fakesink
gst-launch-1.0 -q depthtestsrc num-buffers=1 ! "${depth[@]}" ! tee name=t \
  t. ! queue ! pointcloudenc format=ply ! filesink location="$out/room.ply" \
  t. ! queue ! cudarender3d ! pngenc ! filesink location="$out/room.png"

motion=(cudamotionvoxel name=m mode=sum detect=difference 'range=-2,-2,0,2,2,2.4' voxel-size=0.04)
# shellcheck disable=SC2046
timed 'Four cameras to motion' "${motion[@]}" ! fakesink $(cameras $frames)
# shellcheck disable=SC2046
gst-launch-1.0 -q "${motion[@]}" ! cudarender3d ! pngenc ! multifilesink location="$out/motion.png" $(cameras 10)

echo "Wrote:"
ls -1 "$out"/*
