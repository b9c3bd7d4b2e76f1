# A Network on VPP, a pod that has a memif on it, and a pod that has an ordinary interface.
apiVersion: sixlane.dev/v1alpha1
kind: Network
metadata:
  name: radio
spec:
  dataplane: VPP
  cidrs: [192.168.7.0/24, "fd00:7::/64"]
---
apiVersion: v1
kind: Pod
metadata:
  name: packets
  annotations:
    sixlane.dev/networks: radio@memif1
    sixlane.dev/memif: "memif1: {layer: L3}"
spec:
  nodeName: worker1
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
---
apiVersion: v1
kind: Pod
metadata:
  name: sockets
  annotations:
    sixlane.dev/networks: "[{name: radio, interface: eth1, ips: [192.168.7.7]}]"
spec:
  nodeName: worker2
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
