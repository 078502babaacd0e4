#!/usr/bin/env bash
# Shows point clouds in a window, from a view that circles them. Files play in a loop.
#
#   view.sh                      a test scene
#   view.sh FILE [PROPERTY...]   what pointclouddec reads, as in: view.sh %06d.bin layout=kitti
set -euo pipefail

if (($# == 0)); then
  clouds=(depthtestsrc is-live=true ! cudadeproject)
else
  clouds=(multifilesrc "location=$1" loop=true ! pointclouddec "${@:2}")
fi
exec gst-launch-1.0 -q "${clouds[@]}" ! cudarender3d ! videoconvert ! autovideosink
