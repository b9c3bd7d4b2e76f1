# A path through r5, and a backup through r6 that takes over while the first is invalid: when its weight is 0,
# or when worker1 has no route to its first segment. Its preferences beat those of the other examples.
#
# To drain the first path:
#   kubectl patch srpolicy backup --type json -p '[{"op":"replace","path":"/spec/paths/0/segmentLists/0/weight","value":0}]'
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata:
  name: backup
spec:
  headends:
    matchLabels: {kubernetes.io/hostname: worker1}
  endpoint: worker2
  paths:
    - name: primary
      preference: 500
      segmentLists:
        - {weight: 1, segments: ["fcff:5::1"]} # r3 r4 r5 r6 r8
    - name: backup
      preference: 400
      segmentLists:
        - {weight: 1, segments: ["fcff:6::1"]} # r3 r4 r6 r8
