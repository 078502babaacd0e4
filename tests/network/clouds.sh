#!/usr/bin/env bash
# Two machines that start at different times send voxelized clouds to one cudapointmerge, over each
# transport. Merged clouds must be those that the same sources give in one pipeline at that time.
set -euo pipefail
# shellcheck source=tests/network/lab.sh
source "$(dirname "$0")/lab.sh"

# sensor N
sensor() {
  echo "depthtestsrc is-live=true camera=$1 ! video/x-raw,width=80,height=60,framerate=5/1 !" \
    "cudadeproject ! cudavoxelize voxel-size=0.2"
}

# Succeeds if five frames have the same points in the local and the remote file. The scene moves, so
# frames from different times never match.
matches() {
  awk -F, '
    FNR == 1 { file++; next }
    { frame = sprintf("%.0f", $1 * 5); sums[file, frame] += $2 + 3 * $3 + 7 * $4; rows[file, frame]++; frames[frame] }
    END {
      for (frame in frames)
        same += rows[1, frame] > 100 && rows[1, frame] == rows[2, frame] && sums[1, frame] == sums[2, frame]
      exit same < 5
    }' "$scratch/local-$TRANSPORT.csv" "$scratch/remote-$TRANSPORT.csv"
}

# said_since LINE PATTERN: succeeds if the receiver's log has a match in that line or a later one.
said_since() {
  tail -n +"$1" "$scratch/hub.log" | grep -E "$2" >/dev/null
}

declare -A loss=([tcp]=ended [rtp]=stalled)
build_lab 2
for TRANSPORT in tcp rtp; do
  export TRANSPORT
  # shellcheck disable=SC2046
  LATENCY_MS=500 start hub receive.sh 2 \
    cudapointmerge name=rig ! pointcloudenc format=csv ! filesink "location=$scratch/remote-$TRANSPORT.csv" async=false \
    cudapointmerge name=local latency=500000000 ! pointcloudenc format=csv \
    ! filesink "location=$scratch/local-$TRANSPORT.csv" async=false \
    $(sensor 0) ! local.sink_0 $(sensor 1) ! local.sink_1
  await "the receiver runs" grep -q '^[0-9]' "$scratch/local-$TRANSPORT.csv"
  for n in 0 1; do
    # shellcheck disable=SC2046
    start $n send.sh $n $(sensor $n)
    sleep 0.7
  done
  await "clouds over $TRANSPORT are matched by capture time" matches
  # The receiver may already have missed this sensor while it was starting, which doesn't count.
  first_line=$(($(wc -l <"$scratch/hub.log") + 1))
  kill_machine 1
  await "a killed sensor is missed" said_since "$first_line" "from rig: sink_1 has ${loss[$TRANSPORT]}"
  for machine in 0 hub; do kill_machine $machine; done
  await "the receiver has gone" is_idle hub
done
