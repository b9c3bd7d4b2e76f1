# The provider's router, which has the client behind it.
apiVersion: sixlane.dev/v1alpha1
kind: BGPPeer
metadata: {name: pe1}
spec: {address: "fd00:e:1::2", asn: 64600}
---
# Encrypted traffic arrives here, from the provider's VPN.
apiVersion: sixlane.dev/v1alpha1
kind: Network
metadata: {name: access}
spec:
  cidrs: [192.168.1.0/24, "fd00:a:1::/64"]
  routes: [203.0.113.0/24, "2001:db8:c::/64"]          # where clients come from
  vpn: {importTargets: ["64600:1"], exportTargets: ["64600:1"]}
---
# Decrypted traffic crosses from the wireguard pod to the nat pod. Each is the router for what lies behind it.
apiVersion: sixlane.dev/v1alpha1
kind: Network
metadata: {name: transit}
spec:
  cidrs: [192.168.2.0/24, "fd00:a:2::/64"]
  announceable:
    - 10.99.0.0/24                                     # the clients' addresses in the tunnel
    - fd00:99::/64
    - 172.16.0.0/24                                    # the office
    - fd00:172::/64
---
# The office has no route to the clients, and never sees their addresses.
apiVersion: sixlane.dev/v1alpha1
kind: Network
metadata: {name: office}
spec:
  cidrs: [172.16.0.0/24, "fd00:172::/64"]
