# shellcheck shell=bash disable=SC2034
# What send.sh and receive.sh take from the environment, and the ports that follow from it.

# The receiver's address, on both sides.
address=${ADDRESS:-127.0.0.1}
# rtp or tcp.
transport=${TRANSPORT:-rtp}
# The clock's. Stream N has the port 2N + 2 above it, and its RTCP the next.
clock_port=${PORT:-5000}
# Elements that each stream's RTP packets pass through, such as netsim.
read -ra packets <<<"${PACKETS:+! $PACKETS}"
netlaunch=${NETLAUNCH:-$(dirname "${BASH_SOURCE[0]}")/../../build/examples/network/netlaunch}

port_of() {
  echo $((clock_port + 2 + 2 * $1))
}

if (($# < 2)) || [[ ! $1 =~ ^[0-9]+$ || ! $transport =~ ^(rtp|tcp)$ ]]; then
  sed -n '2,/^set/s/^# \?//p' "$0" >&2
  exit 2
fi
