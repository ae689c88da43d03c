#!/usr/bin/env bash
# Widen a protocol to the copies that `extract-feats --augment 1` makes, so that a calibration meets them.
#
# Usage: add_copies.sh ENROLL KEY DIR
# DIR gets enroll, in which each model has a twin from the copies, and key, in which each trial stands again
# with a copy on the test side, on the model's side or on both, in turn. KEY must have a header, and begin
# with the columns model and test.

# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 3 "$@"
mkdir -p "$3"

awk '{ print; for (i = 1; i <= NF; i++) $i = $i "-aug1"; print }' <"$1" >"$3/enroll"
awk '{ print }
  /^#/ || !trial++ { next }
  { if (trial % 3 != 0) $1 = $1 "-aug1"; if (trial % 3 != 1) $2 = $2 "-aug1"; print }' <"$2" >"$3/key"
