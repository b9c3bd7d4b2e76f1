# DPDK's testpmd as a function that passes on whatever comes by either of its memifs.
apiVersion: v1
kind: Pod
metadata:
  name: testpmd
  labels: {hop: testpmd}
  annotations:
    # As the server it gets VPP back after a restart: the client of DPDK 22.11 dials only once.
    sixlane.dev/memif: "{memif1: {role: server}, memif2: {role: server}}"
spec:
  nodeName: worker1
  terminationGracePeriodSeconds: 1
  containers:
    - name: testpmd
      image: sixlane.local/testpmd:local
      command:
        - dpdk-testpmd
        - --no-huge
        - --no-pci
        - -m256
        - --lcores=(0,1)@(0,1)
        - --vdev=net_memif1,role=server,socket=memif1
        - --vdev=net_memif2,role=server,socket=memif2
        - --
        - --forward-mode=io
        - --total-num-mbufs=16384
        - --disable-link-check
        - --stats-period=60
