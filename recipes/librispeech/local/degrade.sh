#!/usr/bin/env bash
# Add the condition `degraded`: the core trials, with the test side in sounds at 5 to 20 dB.
#
# Usage: degrade.sh [options] DATA_DIR
# DATA_DIR is what data.sh made. Its folder `degraded` gets the data directory `eval`, and `key`.

sounds="" # A folder of real sounds. By default they are synthetic machines, which no model trains on.
# shellcheck source=../../lib.sh
source "$(dirname -- "$0")/../../lib.sh"
expect 1 "$@"
data=$1

if [[ -n $sounds ]]; then flags=(--through recorded --noise "$sounds"); else flags=(--through machine); fi
spkv simulate-channel "${flags[@]}" --suffix degraded "$data/eval_core" "$data/degraded/tests"
spkv combine-data "$data/eval" "$data/degraded/tests" "$data/degraded/eval"
{
  cat "$data/key"
  awk '$4 == "core" { print $1, $2 "-degraded", $3, "degraded" }' <"$data/key"
} >"$data/degraded/key"
