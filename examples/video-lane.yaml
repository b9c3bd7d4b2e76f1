# A second pod on worker1, and a Lane that says what its traffic needs. Sixlane computes the paths.
apiVersion: v1
kind: Pod
metadata:
  name: video
  labels: {app: video}
spec:
  nodeName: worker1
  containers:
    - name: tools
      image: sixlane.local/tools:latest
---
apiVersion: sixlane.dev/v1alpha1
kind: Lane
metadata:
  name: video
spec:
  color: 100
  from:
    podSelector:
      matchLabels: {app: video}
  path: {optimize: Latency, avoid: [r5], protect: true}
