apiVersion: v1
kind: ServiceAccount
metadata:
  name: sixlane-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "controller") | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sixlane-controller
  labels: {{- include "sixlane.labels" (list . "controller") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, pods, services]
    verbs: [list, watch]
  # For the network-status annotation.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [k8s.cni.cncf.io]
    resources: [multi-networkpolicies, network-attachment-definitions]
    verbs: [list, watch]
  - apiGroups: [sixlane.dev]
    resources: [networks]
    verbs: [list, watch, update]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs, networkpolicies]
    verbs: [list, watch]
  - apiGroups: [sixlane.dev]
    resources: [bgppeers, lanes, topologies, servicechains]
    verbs: [list, watch]
  - apiGroups: [sixlane.dev]
    resources: [srnodes, srpolicies, addresssets, networkshares, chainwirings]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [sixlane.dev]
    resources: [srnodes/status, srpolicies/status, bgppeers/status, lanes/status, topologies/status, networks/status, servicechains/status]
    verbs: [update]
  - apiGroups: [sixlane.dev]
    resources: [srnodestatuses]
    verbs: [list, watch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sixlane-controller
  labels: {{- include "sixlane.labels" (list . "controller") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sixlane-controller
subjects:
  - kind: ServiceAccount
    name: sixlane-controller
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sixlane-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "controller") | nindent 4 }}
rules:
  # RBAC cannot narrow create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sixlane-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sixlane-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "controller") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sixlane-controller
subjects:
  - kind: ServiceAccount
    name: sixlane-controller
    namespace: {{ .Release.Namespace | quote }}
