apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: "{{.ProxyKubeconfig}}"}
mode: {{.ProxyMode}}
clusterCIDR: "{{.PodRanges}}"
# The size of the conntrack table is global.
conntrack: {maxPerCore: 0, min: 0}
oomScoreAdj: 0
