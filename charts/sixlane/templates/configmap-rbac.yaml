{{- with .Values.configMapPolicies.namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sixlane-configmap-policies
  namespace: {{ quote . }}
  labels: {{- include "sixlane.labels" (list $ "agent") | nindent 4 }}
rules:
  # RBAC cannot narrow these to names that depend on the node.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sixlane-configmap-policies
  namespace: {{ quote . }}
  labels: {{- include "sixlane.labels" (list $ "agent") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sixlane-configmap-policies
subjects:
  - kind: ServiceAccount
    name: sixlane-agent
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
