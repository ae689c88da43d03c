#!/usr/bin/env bash
# Join the score archives of the same name in several folders, such as those of each gender.
#
# Usage: pool.sh SCORES_DIR... POOLED_DIR

# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 2+ "$@"
folders=("${@:1:$#-1}") pooled=${*: -1}

for system in "$1"/*.h5; do
  parts=()
  for folder in "${folders[@]}"; do parts+=("$folder/${system##*/}"); done
  spkv pool-scores "${parts[@]}" "$pooled/${system##*/}"
done
