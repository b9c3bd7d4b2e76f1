# A chain on VPP through testpmd.yaml's pod, with a client and a last hop that have ordinary interfaces.
apiVersion: sixlane.dev/v1alpha1
kind: ServiceChain
metadata:
  name: wire
spec:
  dataplane: VPP
  payload: Ethernet
  cidrs: [172.16.7.0/24]
  hops:
    - {name: testpmd, podSelector: {matchLabels: {hop: testpmd}}, in: memif1, out: memif2}
    - {name: far-end, podSelector: {matchLabels: {hop: far-end}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: near-end
  annotations:
    sixlane.dev/chains: wire@eth1
spec:
  nodeName: master
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
---
apiVersion: v1
kind: Pod
metadata:
  name: far-end
  labels: {hop: far-end}
spec:
  nodeName: worker2
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
