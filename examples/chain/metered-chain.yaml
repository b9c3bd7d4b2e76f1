# chain.yaml, with one more hop. Apply it once meter.yaml's pod is ready: an empty hop drops.
apiVersion: sixlane.dev/v1alpha1
kind: ServiceChain
metadata:
  name: intranet
spec:
  cidrs: [172.16.1.0/24, "fd00:172::/64"]
  hops:
    - {name: firewall, podSelector: {matchLabels: {app: firewall}}}
    - {name: meter, podSelector: {matchLabels: {app: meter}}}
    - {name: gateway, podSelector: {matchLabels: {app: gateway}}}
