{{/*
Refuses an upgrade to an encapsulation that the running nodes say they cannot use. Renders nothing. Where lookup finds
nothing, as under `helm template`, the agents themselves keep the old one.
*/}}

{{- $running := dig "data" "config.yaml" "" (lookup "v1" "ConfigMap" .Release.Namespace "sixlane-config") | fromYaml }}
{{- $wanted := .Values.encapsulation }}
{{- if and $running.encapsulation (ne $running.encapsulation $wanted) }}
  {{- /* What the nodes have said may not hold once these values change too. */}}
  {{- $remedies := dict
    "NoRoutes" .Values.pods.routable
    "PortTaken" (ne (int $running.vxlan.port) (int .Values.vxlan.port))
    "MTUTooSmall" (ne (int $running.maxSegments) (int .Values.maxSegments)) }}
  {{- $sameUnderlay := and (eq (toJson $running.underlay) (toJson .Values.underlay)) (eq $running.vxlan.family .Values.vxlan.family) }}
  {{- range (lookup "sixlane.dev/v1alpha1" "SRNodeStatus" "" "").items }}
    {{- range dig "status" "unusable" list . }}
      {{- /* EncapsulationUnusable only repeats another node's own reason. */}}
      {{- if and $sameUnderlay (eq .encapsulation $wanted) (ne .reason "EncapsulationUnusable") (not (get $remedies .reason)) }}
        {{- fail (printf "encapsulation: %s cannot be used, so %s stays: %s" $wanted $running.encapsulation .message) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
