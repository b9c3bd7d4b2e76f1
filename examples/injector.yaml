# Two routes in the form of SRv6-PI, the SRv6 Policy Injector: every node reaches worker2 through r6, in both families.
# Each list ends in one of worker2's localsids, so apply configmap.yaml first. worker1 then prefers its own ConfigMap's
# lists, and master takes these. The lab's backbone has an injector running:
#   sixlane-lab run -- sixlane policy inject -f examples/injector.yaml
nlri: {distinguisher: 1, color: 4, endpoint: "fd12::1000"}
family: {afi: 2, safi: 73}
nexthop: "fd12::1000"
bsid: "cafe::204"
segmentlist:
  segments:
    - sid: "fcff:6::1"
    - sid: "fcff:8::1"
    - {sid: "fcdd:0:0:12aa::4", behavior: 19} # End.DT4
---
nlri: {distinguisher: 1, color: 6, endpoint: "fd12::1000"}
family: {afi: 2, safi: 73}
nexthop: "fd12::1000"
bsid: "cafe::206"
segmentlist:
  segments:
    - sid: "fcff:6::1"
    - sid: "fcff:8::1"
    - {sid: "fcdd:0:0:12aa::6", behavior: 18} # End.DT6
