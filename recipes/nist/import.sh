#!/usr/bin/env bash
# Find a release's folders and import it. The status is 1 if anything is missing.
#
# Usage: import.sh [options] RELEASE FOLDERS LDC_NUMBERS OUTPUT_DIR [import-nist options]
# FOLDERS are separated by colons. If there are none, the LDC_NUMBERS are looked for in --corpus. With `none`
# nothing is done.

corpus="" # Folder that holds the releases under their LDC numbers.
skip_missing=false # Go on without the files that the lists name but the discs lack.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 4+ "$@"
release=$1 given=$2 numbers=$3 output=$4
[[ $given != none ]] || exit 0

folders=()
if [[ -e $given ]]; then
  folders=("$given")
elif [[ -n $given ]]; then
  IFS=: read -r -a folders <<<"$given"
elif [[ -n $corpus ]]; then
  for number in $numbers; do [[ ! -d $corpus/$number ]] || folders+=("$corpus/$number"); done
fi
if ((${#folders[@]} == 0)); then
  echo "$release: no folder is given, and --corpus has none of $numbers." >&2
  exit 1
fi

flags=()
for folder in "${folders[@]}"; do flags+=(--corpus "$folder"); done
if $skip_missing; then flags+=(--skip-missing); fi
spkv import-nist "${flags[@]}" "${@:5}" "$release" "$output" >&2
