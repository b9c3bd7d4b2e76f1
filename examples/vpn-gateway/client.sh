#!/bin/sh
# Brings up the client's end of the tunnel, with its private key on standard input.
#
#   client.sh GATEWAY-PUBLIC-KEY
set -e
wireguard-go wg0
wg set wg0 private-key /dev/stdin peer "$1" endpoint 198.51.100.10:51820 allowed-ips 172.16.0.0/24,fd00:172::/64
ip address add 10.99.0.2/32 dev wg0
ip address add fd00:99::2/128 dev wg0
ip link set wg0 mtu 1280 up
ip route add 172.16.0.0/24 dev wg0
ip route add fd00:172::/64 dev wg0
