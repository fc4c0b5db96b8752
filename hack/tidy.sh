#!/bin/sh
# Tidies every module. Give a version, such as v1.37.3, to move to that Kubernetes.
#
# k8s.io/kubernetes names its staging modules at v0.0.0, so a bare `go mod tidy` fails. They are
# required at the matching version first. A replace would do too, but rules out `go install`.
set -eu
cd "$(dirname "$0")/.."

required() { awk -v module="$1" '$1 == module {print $2; exit}' go.mod; }

kubernetes=${1:-$(required k8s.io/kubernetes)}
upstream=$(cd / && go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$kubernetes")
go mod edit -require "k8s.io/kubernetes@$kubernetes"
awk '$2 == "v0.0.0" {print $1}' "$upstream" | while read -r module; do
	go mod edit -require "$module@v0.${kubernetes#v1.}"
done
go mod tidy
go list -m all >/dev/null || { echo 'A staging module is unused: import it in hack/staging.go.' >&2; exit 1; }

awk '$2 == "=>" {print $1}' hack/tools/go.mod | while read -r module; do
	go -C hack/tools mod edit -replace "$module=$module@$(required "$module")"
done
go -C hack/tools mod tidy
for module in lint image metrics-server monitoring; do
	go -C "hack/$module" mod tidy
done
