# Two pods at opposite ends of the backbone. Their image has busybox and iperf3.
apiVersion: v1
kind: Pod
metadata:
  name: client
  labels: {app: client}
spec:
  nodeName: worker1
  containers:
    - name: tools
      image: sixlane.local/tools:latest
---
apiVersion: v1
kind: Pod
metadata:
  name: server
  labels: {app: server}
spec:
  nodeName: worker2
  containers:
    - name: iperf3
      image: sixlane.local/tools:latest
      command: [iperf3, --server]
