# A function that only forwards, so that the chain's counters show what the firewall has let through.
apiVersion: v1
kind: Pod
metadata:
  name: meter
  labels: {app: meter}
spec:
  nodeName: worker2
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
