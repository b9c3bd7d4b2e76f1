# Steering by ConfigMap, in the form of Calico-VPP's SRv6 overlay: worker1 reaches worker2 through r5, and the replies
# come back through r6. The lab must read ConfigMaps:
#   sixlane-lab up --topology backbone --set configMapPolicies.namespace=srv6
#
# The backbone routes fcdd:0:0:11aa::/64 to worker1, and fcdd:0:0:12aa::/64 to worker2, from their own routers only.
# Each list therefore visits that router last.
apiVersion: v1
kind: ConfigMap
metadata:
  name: srv6-config-worker1
  namespace: srv6
data:
  srv6: |
    node: worker1
    localsids:
      DT4: "fcdd:0:0:11aa::4"
      DT6: "fcdd:0:0:11aa::6"
    policies:
      - egress_node: "fd12::1000" # worker2
        traffic: IPv4
        bsid: "cafe::124"
        segment_list: ["fcff:5::1", "fcff:8::1", "fcdd:0:0:12aa::4"]
      - egress_node: "fd12::1000"
        traffic: IPv6
        bsid: "cafe::126"
        segment_list: ["fcff:5::1", "fcff:8::1", "fcdd:0:0:12aa::6"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: srv6-config-worker2
  namespace: srv6
data:
  srv6: |
    node: worker2
    localsids:
      DT4: "fcdd:0:0:12aa::4"
      DT6: "fcdd:0:0:12aa::6"
    policies:
      - egress_node: "fd11::1000" # worker1
        traffic: IPv4
        bsid: "cafe::114"
        segment_list: ["fcff:6::1", "fcff:3::1", "fcdd:0:0:11aa::4"]
      - egress_node: "fd11::1000"
        traffic: IPv6
        bsid: "cafe::116"
        segment_list: ["fcff:6::1", "fcff:3::1", "fcdd:0:0:11aa::6"]
