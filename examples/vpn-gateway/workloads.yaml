# The node that has a ready backend advertises these addresses to the provider.
apiVersion: v1
kind: Service
metadata:
  name: wireguard
  annotations:
    sixlane.dev/network: access
    sixlane.dev/selector: app=wireguard
    sixlane.dev/addresses: 198.51.100.10, 2001:db8:5::10
spec:
  ipFamilyPolicy: RequireDualStack
  ports: [{protocol: UDP, port: 51820}]
---
apiVersion: v1
kind: Pod
metadata:
  name: wireguard
  labels: {app: wireguard}
  annotations:
    sixlane.dev/networks: |
      - {name: access, interface: access}
      - name: transit
        interface: transit
        announce: [10.99.0.0/24, "fd00:99::/64"]
        routes: [172.16.0.0/24, "fd00:172::/64"]
spec:
  nodeName: worker1
  containers:
    - name: wireguard
      image: sixlane.local/gateway:latest
      command: [wireguard-go, --foreground, wg0]
      securityContext: {privileged: true}              # for /dev/net/tun, and to turn forwarding on
      volumeMounts: [{name: keys, mountPath: /keys}]
      lifecycle:
        postStart:
          exec:
            command:
              - sh
              - -ec
              - |
                until [ -S /var/run/wireguard/wg0.sock ]; do sleep 0.1; done
                wg set wg0 listen-port 51820 private-key /keys/private-key \
                  peer "$(cat /keys/client-public-key)" allowed-ips 10.99.0.2/32,fd00:99::2/128
                ip link set wg0 mtu 1280 up
                ip route add 10.99.0.0/24 dev wg0
                ip route add fd00:99::/64 dev wg0
                sysctl -w net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
  volumes: [{name: keys, secret: {secretName: wireguard}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: nat
  annotations:
    sixlane.dev/networks: |
      - name: transit
        interface: transit
        announce: [172.16.0.0/24, "fd00:172::/64"]
        routes: [10.99.0.0/24, "fd00:99::/64"]
      - {name: office, interface: office, ips: [172.16.0.10, "fd00:172::10"]}
spec:
  nodeName: worker2
  initContainers:
    - name: rules
      image: sixlane.local/gateway:latest
      securityContext: {privileged: true}              # to turn forwarding on
      command:
        - sh
        - -ec
        - |
          nft 'table inet nat { chain out { type nat hook postrouting priority srcnat; oifname office masquerade; }; }'
          sysctl -w net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
  containers:
    - {name: idle, image: sixlane.local/gateway:latest}
---
# A web server that tells each caller its address.
apiVersion: v1
kind: Pod
metadata:
  name: intranet
  annotations:
    sixlane.dev/networks: |
      - {name: office, interface: office, ips: [172.16.0.80, "fd00:172::80"]}
spec:
  nodeName: master
  terminationGracePeriodSeconds: 1
  containers:
    - name: httpd
      image: sixlane.local/tools:latest
      workingDir: /tmp
      command:
        - sh
        - -ec
        - |
          mkdir cgi-bin
          cat >cgi-bin/index.cgi <<'END'
          #!/bin/sh
          printf 'Content-Type: text/plain\n\nHello, %s\n' "$(echo "$REMOTE_ADDR" | sed 's/[][]//g; s/::ffff://')"
          END
          chmod +x cgi-bin/index.cgi
          exec httpd -f
