#!/usr/bin/env bash
# Builds the suites, and the programs of their images, into a folder.
set -euo pipefail
mkdir -p "$1"
out=$(realpath "$1")
cd "$(dirname "$0")"
export CGO_ENABLED=0

exec 9<"$out"
flock 9

# Go would notice too, but only for as long as its own cache keeps the thousands of packages.
inputs=$(cat go.mod go.sum build.sh cyclonus-batch/*.go | sha256sum)
[[ -f $out/.inputs && $(<"$out/.inputs") == "$inputs" ]] && exit
rm -f "$out/.inputs"

echo "==> Compiling Kubernetes' e2e suite and Cyclonus into $out, which takes minutes the first time" >&2
go build -o "$out/" ./cyclonus-batch github.com/mattfenwick/cyclonus/cmd/worker \
	github.com/onsi/ginkgo/v2/ginkgo k8s.io/kubernetes/test/images/agnhost
go vet ./... # `make lint` does not, as it would have to compile Cyclonus.
go test -c -vet=off -o "$out/e2e.test" k8s.io/kubernetes/test/e2e

kubernetes=$(go list -m -f '{{.Dir}}' k8s.io/kubernetes)
gcc -Os -static -o "$out/pause" "$kubernetes/build/pause/linux/pause.c"
install -m 644 "$kubernetes"/test/images/agnhost/porter/localhost.{crt,key} "$out"

echo "$inputs" >"$out/.inputs"
