# shellcheck shell=bash
# These helpers simulate machines as network namespaces on an isolated bridge. The namespaces are
# deleted when the test ends.

recipes=$(dirname "${BASH_SOURCE[0]}")/../../examples/network
lab=gst-depth-$$
scratch=$(mktemp -d)
machines=()
# A wait gives up after this long, which is enough for a busy machine under a sanitizer.
patience_s=120
export ADDRESS=192.0.2.1

# kill_machine NAME
kill_machine() {
  ip netns pids "$lab-$1" | xargs -r kill -KILL 2>/dev/null || true
}

clean_up() {
  for machine in "${machines[@]}"; do
    kill_machine "$machine"
    ip netns delete "$lab-$machine"
  done
  rm -r "$scratch"
}
trap clean_up EXIT
trap 'exit 1' INT TERM

skip() {
  echo "skipped: $1"
  exit 77
}

fail() {
  echo "failed: $1"
  tail -n 6 "$scratch"/*
  exit 1
}

add_machine() {
  ip netns add "$lab-$1" && machines+=("$1") && ip -n "$lab-$1" link set lo up
}

# build_lab N: makes the machine "hub" at ADDRESS, and N more that are named by number.
build_lab() {
  if ! { add_machine hub && ip -n "$lab-hub" link add name switch type bridge &&
    ip -n "$lab-hub" link add name probe type veth peer name other; }; then
    skip "needs ip, and the right to make network namespaces with bridges and veth"
  fi
  ip -n "$lab-hub" address add "$ADDRESS/24" dev switch
  # The bridge gets a fixed MAC address, or it would change its address as ports are added.
  ip -n "$lab-hub" link set switch address 02:00:00:00:00:01 up
  for ((n = 0; n < $1; n++)); do
    add_machine $n
    ip -n "$lab-hub" link add name port$n type veth peer name cable netns "$lab-$n"
    ip -n "$lab-hub" link set port$n master switch up
    ip -n "$lab-$n" address add "192.0.2.$((10 + n))/24" dev cable
    ip -n "$lab-$n" link set cable up
  done
}

# start MACHINE RECIPE ARGUMENT...
start() {
  ip netns exec "$lab-$1" timeout 900 "$recipes/$2" "${@:3}" >>"$scratch/$1.log" 2>&1 &
  disown
}

# await WHAT COMMAND...: repeats COMMAND until it succeeds. An error in any log fails the test.
await() {
  local deadline=$((SECONDS + patience_s))

  until "${@:2}" 2>/dev/null; do
    if ((SECONDS > deadline)) || grep -sqE '^error|CRITICAL|Sanitizer' "$scratch"/*.log; then fail "$1"; fi
    sleep 0.3
  done
  echo "$SECONDS s: $1"
}

# is_idle MACHINE
is_idle() {
  [[ -z $(ip netns pids "$lab-$1") ]]
}
