{{/* An agent that stops leaves its node forwarding, so deleting the DaemonSet alone would restore nothing. */ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: sixlane-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 4 }}
  annotations: {{- include "sixlane.uninstallHook" 1 | nindent 4 }}
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  backoffLimit: 1
  # Within Helm's own five minutes, so that the Job does not go on after Helm has given up.
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{- include "sixlane.labels" (list . "uninstall") | nindent 8 }}
    spec:
      {{- include "sixlane.pod" . | nindent 6 }}
      serviceAccountName: sixlane-uninstall
      priorityClassName: system-cluster-critical
      tolerations:
        # Nodes are often cordoned while their network plugin is replaced.
        - {key: node.kubernetes.io/unschedulable, operator: Exists}
        {{- with .Values.controller.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      restartPolicy: Never
      containers:
        - name: uninstall
          {{- include "sixlane.container" . | nindent 10 }}
          command: [sixlaned, uninstall]
          env: {{- include "sixlane.env" . | nindent 12 }}
          securityContext: {{- include "sixlane.unprivileged" . | nindent 12 }}
