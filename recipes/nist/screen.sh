#!/usr/bin/env bash
# Copy a background data directory, once it is sure to have no speaker of the evaluation.
#
# Usage: screen.sh [options] EVAL_DATA BACKGROUND_DATA OUTPUT_DATA

drop_overlap=false # Remove evaluation speakers from the background, instead of stopping.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 3 "$@"

if $drop_overlap; then
  spkv subset-data --allow-unknown --without-speakers "$1/spk2utt" "$2" "$3"
elif ! (spkv subset-data --disjoint-from "$1" "$2" "$3"); then
  die "Evaluation speakers in the background would flatter the results. --drop-overlap removes them."
fi
