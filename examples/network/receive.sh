#!/usr/bin/env bash
# Feeds COUNT streams of send.sh to the element that a pipeline names "rig": stream N to its sink_N.
#
#   [ADDRESS=127.0.0.1] [PORT=5000] [TRANSPORT=rtp|tcp] [LATENCY_MS=200] receive.sh COUNT PIPELINE...
#   receive.sh 3 cudamotionvoxel name=rig ! cudagridpeaks ! pointcloudenc format=csv ! fdsink
set -euo pipefail
# shellcheck source=examples/network/settings.sh
source "$(dirname "$0")/settings.sh"

count=$1
shift
links=()
if [[ $transport == rtp ]]; then
  links=(rtpbin name=rtp "latency=${LATENCY_MS:-200}" buffer-mode=synced ntp-sync=true
    ntp-time-source=clock-time autoremove=true)
fi
for ((n = 0; n < count; n++)); do
  port=$(port_of $n)
  if [[ $transport == tcp ]]; then
    links+=(tcpserversrc "host=$address" "port=$port" ! gdpdepay ! "rig.sink_$n")
  else
    # A frame comes as one burst, which the socket has to hold.
    links+=(udpsrc "address=$address" "port=$port" reuse=false buffer-size=2000000
      'caps=application/x-rtp,media=application,encoding-name=X-GST,clock-rate=90000,payload=96'
      "${packets[@]}" ! "rtp.recv_rtp_sink_$n"
      udpsrc "address=$address" "port=$((port + 1))" reuse=false caps=application/x-rtcp ! "rtp.recv_rtcp_sink_$n"
      funnel "name=session_$n" ! rtpgstdepay ! "rig.sink_$n")
  fi
done
exec "$netlaunch" serve "$address" "$clock_port" "$@" "${links[@]}"
