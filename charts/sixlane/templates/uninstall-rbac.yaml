apiVersion: v1
kind: ServiceAccount
metadata:
  name: sixlane-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 0 | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sixlane-uninstall
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 0 | nindent 4 }}
rules:
  - apiGroups: [sixlane.dev]
    resources: [srnodes, srnodestatuses, addresssets, networkshares, chainwirings, srpolicies]
    verbs: [deletecollection]
  - apiGroups: [sixlane.dev]
    resources: [srpolicies, bgppeers, lanes, topologies, servicechains]
    verbs: [list]
  - apiGroups: [sixlane.dev]
    resources: [srpolicies/status, bgppeers/status, lanes/status, topologies/status, networks/status, servicechains/status]
    verbs: [patch]
  - apiGroups: [sixlane.dev]
    resources: [networks]
    verbs: [list, get, patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sixlane-uninstall
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 0 | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sixlane-uninstall
subjects:
  - kind: ServiceAccount
    name: sixlane-uninstall
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sixlane-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 0 | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [sixlane-agent]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [sixlane-controller]
    verbs: [delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sixlane-controller]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sixlane-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 0 | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sixlane-uninstall
subjects:
  - kind: ServiceAccount
    name: sixlane-uninstall
    namespace: {{ .Release.Namespace | quote }}
