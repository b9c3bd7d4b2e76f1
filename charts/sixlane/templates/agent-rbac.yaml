apiVersion: v1
kind: ServiceAccount
metadata:
  name: sixlane-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "agent") | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sixlane-agent
  labels: {{- include "sixlane.labels" (list . "agent") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs, networkpolicies]
    verbs: [list, watch]
  - apiGroups: [sixlane.dev]
    resources: [srnodes, srpolicies, bgppeers, addresssets, lanes, networks, networkshares, chainwirings]
    verbs: [list, watch]
  # To tell a client why it cannot start.
  - apiGroups: [sixlane.dev]
    resources: [servicechains]
    verbs: [get]
  - apiGroups: [k8s.cni.cncf.io]
    resources: [multi-networkpolicies, network-attachment-definitions]
    verbs: [list, watch]
  - apiGroups: [sixlane.dev]
    resources: [srnodestatuses]
    verbs: [list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sixlane-agent
  labels: {{- include "sixlane.labels" (list . "agent") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sixlane-agent
subjects:
  - kind: ServiceAccount
    name: sixlane-agent
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sixlane-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "agent") | nindent 4 }}
rules:
  # For the passwords that BGPPeers name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sixlane-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "agent") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sixlane-agent
subjects:
  - kind: ServiceAccount
    name: sixlane-agent
    namespace: {{ .Release.Namespace | quote }}
