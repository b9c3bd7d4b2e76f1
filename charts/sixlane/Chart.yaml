apiVersion: v2
name: sixlane
description: A Kubernetes network plugin that carries pod traffic over SRv6, along paths that you choose
type: application
version: 0.1.0
appVersion: 0.1.0
# The agent and the controller read ServiceCIDRs, which are stable from 1.33.
kubeVersion: ">=1.33.0-0"
keywords: [cni, srv6, segment-routing, ebpf]
annotations:
  artifacthub.io/license: Apache-2.0
