apiVersion: projectcalico.org/v3
kind: Network
metadata:
  name: green
spec:
  vni: 7
  range: 172.30.0.0/16
  physicalNetworkName: ""
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: green-conf
  namespace: shop
spec:
  config: |
    {
      "cniVersion": "0.3.1",
      "name": "green",
      "plugins": [
        {
          "type": "calico",
          "datastore_type": "kubernetes",
          "ipam": {"type": "whereabouts", "network": "green"},
          "dataplane_options": {"type": "grpc", "network_name": "green"}
        }
      ]
    }
