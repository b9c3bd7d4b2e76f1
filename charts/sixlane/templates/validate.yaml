{{/* Refuses what values.schema.json cannot express, before it reaches a node. Renders nothing. */}}

{{- $locators := .Values.locators }}
{{- $exclusive := dict "pods.cidrs" .Values.pods.cidrs "services.cidrs" .Values.services.cidrs "locators.block" (list $locators.block) }}
{{- $taken := dict }}
{{- range $value, $ranges := $exclusive }}
  {{- range $range := $ranges }}
    {{- $bits := include "sixlane.rangeBits" (list $value $range) }}
    {{- range $otherBits, $other := $taken }}
      {{- if or (hasPrefix $bits $otherBits) (hasPrefix $otherBits $bits) }}
        {{- fail (printf "%s %s overlaps %s" $value $range $other) }}
      {{- end }}
    {{- end }}
    {{- $_ := set $taken $bits (printf "%s %s" $value $range) }}
  {{- end }}
{{- end }}

{{- range $value, $ranges := dict "underlay.cidrs" .Values.underlay.cidrs "srDomain.prefixes" .Values.srDomain.prefixes }}
  {{- range $ranges }}
    {{- if include "sixlane.rangeBits" (list $value .) | hasPrefix "32:" }}
      {{- fail (printf "%s: %s is not an IPv6 range" $value .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range .Values.masquerade.except }}
  {{- $_ := include "sixlane.rangeBits" (list "masquerade.except" .) }}
{{- end }}

{{- range .Values.pods.cidrs }}
  {{- $size := get $.Values.pods.blockSize (contains ":" . | ternary "ipv6" "ipv4") | int }}
  {{- if lt $size (splitList "/" . | last | atoi) }}
    {{- fail (printf "pods.blockSize: %s cannot be cut into /%d blocks" . $size) }}
  {{- end }}
{{- end }}

{{- if not (regexMatch `:.*/(16|32|48|64)$` $locators.block) }}
  {{- fail (printf "locators.block: %s is not an IPv6 /16, /32, /48 or /64" $locators.block) }}
{{- end }}
{{- if regexMatch `^(?i)(::/|ff[[:xdigit:]]{2}:|fe[89ab][[:xdigit:]]:)` $locators.block }}
  {{- fail (printf "locators.block: %s is not a unicast range" $locators.block) }}
{{- end }}
{{- if gt (int $locators.firstNode) (int $locators.lastNode) }}
  {{- fail (printf "locators.firstNode %d is above lastNode %d" (int $locators.firstNode) (int $locators.lastNode)) }}
{{- end }}

{{- range .Values.compression.blocks }}
  {{- $_ := include "sixlane.rangeBits" (list "compression.blocks" .) }}
  {{- if not (regexMatch `:.*/(16|32|48|64)$` .) }}
    {{- fail (printf "compression.blocks: %s is not an IPv6 /16, /32, /48 or /64" .) }}
  {{- end }}
{{- end }}

{{- with .Values.liveness }}
  {{- $most := eq .interval "1s" | ternary "1000" (trimSuffix "ms" .interval) | atoi | mul 10 }}
  {{- if gt (int .fastLists) $most }}
    {{- fail (printf "liveness.fastLists: %d is not from 0 to %d, which at an interval of %s make 10000 probes a second" (int .fastLists) $most .interval) }}
  {{- end }}
{{- end }}

{{- with int .Values.metrics.port }}
  {{- if eq . (int $.Values.bgp.listenPort) }}
    {{- fail (printf "metrics.port: %d is bgp.listenPort too" .) }}
  {{- end }}
{{- end }}

{{- with int .Values.underlay.mtu }}
  {{- $maxSegments := int $.Values.maxSegments }}
  {{- $podMTU := sub . (add 40 8 (mul 16 $maxSegments)) }}
  {{- if lt $podMTU 1280 }}
    {{- fail (printf "underlay.mtu: %d with maxSegments %d leaves pods %d bytes, and IPv6 needs 1280" . $maxSegments $podMTU) }}
  {{- end }}
{{- end }}

{{- if and (eq .Values.controlPlane "bgp") (ne .Values.bgp.mesh "none") (not (int .Values.bgp.listenPort)) }}
  {{- fail "bgp.listenPort: nodes that do not listen cannot form a mesh" }}
{{- end }}

{{- if and .Values.cni.secondary (eq .Values.controlPlane "bgp") }}
  {{- fail "cni.secondary: controlPlane bgp carries the default pod network, which another plugin has" }}
{{- end }}
