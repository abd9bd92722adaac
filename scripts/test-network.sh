# shellcheck shell=bash
# Runs a command in a network namespace of its own, which goes when the command does. There, vs and
# vc are the ends of a virtual link: DPDK takes vs as 10.99.0.1, and the kernel has 10.99.0.2 on vc.

unshare=(unshare --net)
if ((EUID != 0)); then unshare+=(--map-root-user); fi

can_make_test_network() { "${unshare[@]}" true 2> /dev/null; }

# exec_in_test_network COMMAND...
exec_in_test_network() {
  PATH=$PATH:/usr/sbin:/sbin exec "${unshare[@]}" bash -ec '
    ip link set lo up
    ip link add name vs type veth peer name vc
    ip link set vs up
    ip link set vc up
    ip address add 10.99.0.2/24 dev vc
    ethtool -K vc tx off > /dev/null
    exec "$@"' bash "$@"
}
