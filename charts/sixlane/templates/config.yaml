apiVersion: v1
kind: ConfigMap
metadata:
  name: sixlane-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "config") | nindent 4 }}
data:
  config.yaml: |
    {{- include "sixlane.config" . | nindent 4 }}
