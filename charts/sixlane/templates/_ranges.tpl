{{/* An address as a string of 32 or 128 bits. Anything that is not an address gives another length. */}}
{{- define "sixlane.addressBits" -}}
  {{- if regexMatch `^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|$)){4}$` . | and (not (hasSuffix "." .)) -}}
    {{- range splitList "." . }}{{ printf "%08b" (atoi .) }}{{ end -}}
  {{- else if regexMatch `^([[:xdigit:]]{1,4}:){7}[[:xdigit:]]{1,4}$` . -}}
    {{- include "sixlane.groupBits" . -}}
  {{- else if regexMatch `^([[:xdigit:]]{1,4}(:[[:xdigit:]]{1,4})*)?::([[:xdigit:]]{1,4}(:[[:xdigit:]]{1,4})*)?$` . -}}
    {{- $head := splitList "::" . | first | include "sixlane.groupBits" -}}
    {{- $tail := splitList "::" . | last | include "sixlane.groupBits" -}}
    {{- $head }}{{ repeat (sub 128 (add (len $head) (len $tail)) | max 16 | int) "0" }}{{ $tail -}}
  {{- end -}}
{{- end }}

{{/* Groups of hexadecimal digits, such as fd00:244, as bits. */}}
{{- define "sixlane.groupBits" -}}
  {{- range splitList ":" . | compact }}{{ printf "%016b" (int64 (print "0x" .)) }}{{ end -}}
{{- end }}

{{/*
A range as its family's width and its network bits: 10.0.0.0/8 is 32:00001010. Two ranges overlap just when one
of these starts with the other. Takes (list VALUE-NAME RANGE), and fails on what is not a range.
*/}}
{{- define "sixlane.rangeBits" -}}
  {{- $value := first . }}{{ $range := last . -}}
  {{- $bits := splitList "/" $range | first | include "sixlane.addressBits" -}}
  {{- $length := splitList "/" $range | last | atoi -}}
  {{- if not (and (regexMatch `^[^/]+/(0|[1-9]\d{0,2})$` $range) (has (len $bits) (list 32 128)) (le $length (len $bits))) -}}
    {{- fail (printf "%s: %q is not a range, such as 10.244.0.0/16 or fd00:244::/56" $value $range) -}}
  {{- end -}}
  {{- if substr $length (len $bits) $bits | contains "1" -}}
    {{- fail (printf "%s: %s has host bits set" $value $range) -}}
  {{- end -}}
  {{- len $bits }}:{{ substr 0 $length $bits -}}
{{- end }}
