{{/* The goals that a spec sets, separated by spaces. Their names come from the CRD's rule that counts them. Takes root and spec. */}}
{{- define "rebalancer.goals" }}
{{- $goals := list }}
{{- with $spec := .spec }}
  {{- $crd := $.root.Files.Get "files/crds/kore.boring.io_rebalancerequests.yaml" }}
  {{- range regexFindAll `\(has\(self\.\w+\)[^?:]*\?\s+1\s+:\s+0\)` $crd -1 }}
    {{- $goal := regexFind `self\.\w+` . | trimPrefix "self." }}
    {{- /* A goal with no value counts, but an empty list does not. */}}
    {{- if and (hasKey $spec $goal) (or (get $spec $goal) (not (contains "size(" .))) }}
      {{- $goals = append $goals $goal }}
    {{- end }}
  {{- end }}
{{- end }}
{{- join " " $goals }}
{{- end }}

{{/* Fails if a spec has several goals. Takes root, spec, and path, which names it. */}}
{{- define "rebalancer.oneGoal" }}
{{- $goals := include "rebalancer.goals" . }}
{{- if contains " " $goals }}
{{- fail (printf "%s sets %s, but a request has one goal" .path (replace " " " and " $goals)) }}
{{- end }}
{{- end }}
