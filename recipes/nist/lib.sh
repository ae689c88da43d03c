# shellcheck shell=bash disable=SC2154
# What the NIST recipes share: finding and importing the releases, and keeping evaluation speakers apart.

option corpus "" "Folder that holds the releases under their LDC numbers, such as LDC2006S44."
option skip-missing false "Go on without the files that the lists name but the discs lack."
option skip-bad false "Go on without unreadable or silent background recordings."
option drop-overlap false "Remove evaluation speakers from the background, instead of stopping."

incomplete=""

# import_release RELEASE FOLDERS LDC_NUMBERS [import-nist options]: $exp/releases/RELEASE
# FOLDERS are separated by colons. A failure is only noted, so that one run names all that is missing.
import_release() {
  local release=$1 each folders=() arguments=()
  [[ $2 != none ]] || return 0
  if [[ -n $2 ]]; then
    IFS=: read -r -a folders <<<"$2"
    [[ ! -e $2 ]] || folders=("$2")
  else
    for each in $3; do [[ ! -d ${corpus:-/dev/null}/$each ]] || folders+=("$corpus/$each"); done
  fi
  for each in ${folders[@]+"${folders[@]}"}; do arguments+=(--corpus "$each"); done
  if $skip_missing; then arguments+=(--skip-missing); fi
  if ((${#folders[@]} == 0)); then
    echo "$release: no folder is given, and --corpus has none of $3." >&2
    incomplete+=" $release"
  elif ! (spkv import-nist "${arguments[@]}" "${@:4}" "$release" "$exp/releases/$release" >&2); then
    incomplete+=" $release"
  fi
}

stop_if_incomplete() {
  [[ -z $incomplete ]] || die "Incomplete, as listed above:$incomplete. See --help and docs/nist.md."
}

# screen_background INPUT OUTPUT: the data directory INPUT, once it has no speaker of $exp/data/eval/all
screen_background() {
  local evaluated=$exp/data/eval/all
  if $drop_overlap; then
    spkv subset-data --without-speakers "$evaluated/spk2utt" "$1" "$2"
  elif ! (spkv subset-data --disjoint-from "$evaluated" "$1" "$2"); then
    die "Evaluation speakers in the background would flatter the results. --drop-overlap removes them."
  fi
}

# background_features NAME...: $exp/feats/NAME.h5 from $exp/data/NAME
background_features() {
  local name flag=""
  if $skip_bad; then flag=--skip-bad; fi
  for name in "$@"; do
    spkv extract-feats ${flag:+"$flag"} "$exp/data/$name" "$exp/feats/$name.h5"
  done
}

# record_data NAME=PUBLISHED...: the counts beside the paper's, and the cohorts' members
record_data() {
  helper "$recipes/nist/counts.py" "$exp/data" "$@" | tee "$exp/data_counts.txt"
  cp "$exp/data/z_cohort/utt2spk" "$exp/z_cohort.txt"
  cp "$exp/data/t_cohort/utt2spk" "$exp/t_cohort.txt"
}
