apiVersion: sixlane.dev/v1alpha1
kind: ServiceChain
metadata:
  name: intranet
spec:
  cidrs: [172.16.1.0/24, "fd00:172::/64"]   # the last hop gets the first address of each
  hops:
    - {name: firewall, podSelector: {matchLabels: {app: firewall}}}
    - {name: gateway, podSelector: {matchLabels: {app: gateway}}}
