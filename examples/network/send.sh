#!/usr/bin/env bash
# Sends what a live pipeline puts out to receive.sh, as stream N.
#
#   [ADDRESS=127.0.0.1] [PORT=5000] [TRANSPORT=rtp|tcp] send.sh N PIPELINE...
#   send.sh 0 depthtestsrc is-live=true output=picture camera=0 ! cudamotiondetect
set -euo pipefail
# shellcheck source=examples/network/settings.sh
source "$(dirname "$0")/settings.sh"

port=$(port_of "$1")
shift
if [[ $transport == tcp ]]; then
  link=(gdppay ! tcpclientsink "host=$address" "port=$port" sync=false)
else
  # RTCP reports tie the packets' timestamps to the time of capture on the shared clock. The first
  # should come soon. The caps are repeated each second.
  link=(rtpgstpay config-interval=1 ! session.send_rtp_sink
    rtpsession name=session ntp-time-source=clock-time rtcp-sync-send-time=false rtcp-min-interval=500000000
    session.send_rtp_src "${packets[@]}" ! udpsink "host=$address" "port=$port" sync=false async=false
    session.send_rtcp_src ! udpsink "host=$address" "port=$((port + 1))" sync=false async=false)
fi
exec "$netlaunch" follow "$address" "$clock_port" "$@" ! "${link[@]}"
