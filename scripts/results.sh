#!/usr/bin/env bash
# Makes the records in results/ again, and the README's plot. It takes about 75
# minutes on two cores, and needs the machine to itself. The status is 1 if a target
# was missed. Needs Debian's netpipe-openmpi and libopenmpi-dev.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
CGO_ENABLED=0 go build -buildvcs=true -o "$folder/gohpl" ./cmd/gohpl

status=0
for script in compare-hpl check-speed check-costs check-model check-tune; do
  "scripts/$script.py" "$folder/gohpl" || status=1
done
scripts/compare-messages.py --rounds 11 || status=1

cd results
"$folder/gohpl" report -svg ../docs/versus.svg -plot n -against versus-netlib.out versus-gohpl.jsonl >/dev/null
exit $status
