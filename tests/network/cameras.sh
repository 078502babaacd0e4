#!/usr/bin/env bash
# Eight cameras on machines of their own feed one receiver over RTP. All lose packets, one is far
# away, and one is killed, sends rubbish for a while, and comes back.
set -euo pipefail
# shellcheck source=tests/network/lab.sh
source "$(dirname "$0")/lab.sh"

scene=(depthtestsrc is-live=true scene=sky targets=3 target-radius=0.05 seed=5)
rate=framerate=10/1
log=$scratch/hub.log

# Camera 5's frames take two and a half periods longer, so matching them by arrival would be wrong.
start_camera() {
  local delay_ms=$(($1 == 5 ? 250 : 0))

  PACKETS="netsim drop-probability=0.03 delay-probability=$((delay_ms > 0)) min-delay=$delay_ms max-delay=$delay_ms allow-reordering=false" \
    start "$1" send.sh "$1" "${scene[@]}" output=picture noise=2 cameras=8 "camera=$1" \
    ! "video/x-raw,width=320,height=240,$rate" ! cudamotiondetect
}

# Makes later checks ignore the log lines and detections up to now.
mark() {
  first_line=$(($(wc -l <"$log") + 1))
  since=$(tail -n 1 "$scratch/truth.csv" | cut -d, -f1)
}

said() {
  tail -n +"$first_line" "$log" | grep -E "$1" >/dev/null
}

# Succeeds if, over 20 consecutive frames, 95 % of the targets have a detection within 10 ms and
# 1.5 voxels, and there are at most 10 % more detections than targets.
finds_targets() {
  awk -F, -v since="$since" '
    FNR == 1 || NF < 4 || $1 <= since { next }
    { frame = sprintf("%.0f", $1 * 10) }
    ($1 - frame / 10) ^ 2 > 0.01 ^ 2 { next }
    FILENAME ~ /truth/ {
      if (!(frame in targets)) frames[n++] = frame
      k = targets[frame]++; x[frame, k] = $2; y[frame, k] = $3; z[frame, k] = $4
      next
    }
    {
      peaks[frame]++
      for (k = 0; k < 3; k++)
        if (($2 - x[frame, k]) ^ 2 + ($3 - y[frame, k]) ^ 2 + ($4 - z[frame, k]) ^ 2 <= 0.075 ^ 2)
          found[frame, k] = 1
    }
    END {
      for (first = 0; first + 20 <= n; first++) {
        hits = all = 0
        for (i = first; i < first + 20; i++) {
          all += peaks[frames[i]]
          for (k = 0; k < 3; k++) hits += found[frames[i], k]
        }
        if (hits >= 57 && all <= 66) exit 0
      }
      exit 1
    }' "$scratch/truth.csv" "$scratch/found.csv"
}

# Succeeds if, in some set of frames from all eight cameras, each camera has seen 80 % of the recent
# detections, with a reprojection error below one pixel.
all_agree() {
  local most='[^<]*<( [^ 0-9-]*(1|0\.[89][0-9]*),?){8} >' near='[^<]*<( [^ 0-9-]*0\.[0-9]+,?){8} >'

  said "missing-cameras=\(uint\)0,.*agreement=$most, reprojection-error=$near"
}

gst-inspect-1.0 --exists netsim || skip "needs the element netsim"
build_lab 8
LATENCY_MS=600 start hub receive.sh 8 \
  cudamotionvoxel name=rig range=-1.2,-1.2,0.6,1.2,1.2,2 voxel-size=0.05 latency=100000000 post-messages=true \
  ! cudagridpeaks ! pointcloudenc format=csv ! filesink "location=$scratch/found.csv" \
  "${scene[@]}" output=truth ! "application/x-point-cloud,$rate" ! pointcloudenc format=csv \
  ! filesink "location=$scratch/truth.csv" async=false
await "the receiver runs" grep -q '^[0-9]' "$scratch/truth.csv"

mark
for n in 5 0 1 2 3 4 6 7; do
  start_camera "$n"
  sleep 0.37
done
await "all eight agree" all_agree
mark
await "the targets are found" finds_targets
await "a lost packet costs a camera a frame" said 'missing-cameras=\(uint\)[12],'

mark
kill_machine 3
await "the killed camera is missed" said 'sink_3 has stalled'
mark
await "the targets are found without it" finds_targets

mark
start 3 send.sh 3 videotestsrc is-live=true ! "video/x-raw,width=32,height=32,$rate" \
  ! capssetter join=false replace=true "caps=application/x-sparse-motion,$rate"
await "its rubbish is counted" said 'rejected-frames=[^>]*0, [^ ]*0, [^ ]*0, [^ ]*[1-9][0-9],'
mark
kill_machine 3
await "it is missed again" said 'sink_3 has stalled'

mark
start_camera 3
await "it is taken back" said 'sink_3 is back'
mark
await "the targets are found with it" finds_targets
mark
await "all eight agree again" all_agree
