{{/*
The CRDs are templates because Helm never upgrades what is in crds/. They are kept on uninstall, since deleting a
CRD deletes its objects, and the next install of the same release adopts them.
*/}}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $kept := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge ($.Files.Get $path | fromYaml) $kept | toYaml }}
{{- end }}
