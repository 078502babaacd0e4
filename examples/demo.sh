#!/usr/bin/env bash
# Runs a depth pipeline and a multi-camera pipeline on built-in scenes, and writes what they make.
#
#   demo.sh FOLDER
set -euo pipefail
out=${1:?usage: demo.sh FOLDER}
frames=60
mkdir -p "$out"
grid=$(mktemp)
trap 'rm -f "$grid"' EXIT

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

depth=(cudadeproject ! cudavoxelize voxel-size=0.02)
timed 'Depth to voxels' depthtestsrc num-buffers=$frames ! "${depth[@]}" ! fakesink
gst-launch-1.0 -q depthtestsrc num-buffers=1 ! "${depth[@]}" ! tee name=t \
  t. ! queue ! pointcloudenc format=ply ! filesink location="$out/room.ply" \
  t. ! queue ! cudarender3d elevation=18 zoom=1.08 ! pngenc ! filesink location="$out/room.png"

cameras=()
for camera in 0 1 2 3; do
  cameras+=(depthtestsrc output=picture targets=5 target-radius=0.04 seed=2 noise=2
    "camera=$camera" "num-buffers=$frames" ! "m.sink_$camera")
done
motion=(cudamotionvoxel name=m 'range=-1.3,-1.3,0.4,1.3,1.3,2.1' voxel-size=0.025)
timed 'Four cameras to detections' "${motion[@]}" ! cudagridpeaks ! pointcloudenc format=csv ! \
  filesink location="$out/detections.csv" "${cameras[@]}"

# With decay, each ball leaves a trail. Every grid overwrites the one before, and the last is drawn.
gst-launch-1.0 -q "${motion[@]}" decay=0.96 ! multifilesink location="$grid" "${cameras[@]}"
gst-launch-1.0 -q filesrc location="$grid" ! pointclouddec ! \
  cudarender3d orbit-speed=0 azimuth=25 elevation=22 zoom=1.15 ! pngenc ! filesink location="$out/motion.png"

echo "Wrote:"
ls -1 "$out"/*
