# shellcheck shell=bash disable=SC2034
# Reads the settings of send.sh and receive.sh from the environment, and derives the ports.

# This is the receiver's address, on both sides.
address=${ADDRESS:-127.0.0.1}
# The transport is rtp or tcp.
transport=${TRANSPORT:-rtp}
# This is the clock's port. Stream N has the port 2N + 2 above it, and its RTCP the next.
clock_port=${PORT:-5000}
# PACKETS names elements that each stream's RTP packets pass through, such as netsim.
read -ra packets <<<"${PACKETS:+! $PACKETS}"
netlaunch=${NETLAUNCH:-$(dirname "${BASH_SOURCE[0]}")/../../build/examples/network/netlaunch}

port_of() {
  echo $((clock_port + 2 + 2 * $1))
}

if (($# < 2)) || [[ ! $1 =~ ^[0-9]+$ || ! $transport =~ ^(rtp|tcp)$ ]]; then
  sed -n '2,/^set/s/^# \?//p' "$0" >&2
  exit 2
fi
