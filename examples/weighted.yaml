# Shares worker1's flows to worker2 between two paths, three to one. Each flow stays on one of them.
# Its preference beats that of via-r5.yaml.
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata:
  name: weighted
spec:
  headends:
    matchLabels: {kubernetes.io/hostname: worker1}
  endpoint: worker2
  paths:
    - preference: 300
      segmentLists:
        - {weight: 3, segments: ["fcff:7::1"]} # r3 r2 r7 r8
        - {weight: 1, segments: ["fcff:5::1"]} # r3 r4 r5 r6 r8
