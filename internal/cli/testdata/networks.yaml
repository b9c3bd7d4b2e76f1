---
apiVersion: sixlane.dev/v1alpha1
kind: Network
metadata:
  name: green
spec:
  cidrs:
  - 172.30.0.0/16
---
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: green-conf
  namespace: shop
spec:
  config: |-
    {
      "cniVersion": "0.3.1",
      "name": "green",
      "plugins": [
        {
          "capabilities": {
            "ips": true,
            "mac": true
          },
          "network": "green",
          "type": "sixlane-cni"
        }
      ]
    }
