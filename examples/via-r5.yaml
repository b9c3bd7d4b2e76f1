# Sends what worker1's pods say to worker2's the long way round, through r5.
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata:
  name: via-r5
spec:
  headends:
    matchLabels: {kubernetes.io/hostname: worker1}
  endpoint: worker2
  paths:
    - preference: 200
      segmentLists:
        - segments: ["fcff:5::1", "fcff:8::1"] # r5, then r8
