#!/usr/bin/env bash
# The Symmetric Scoring paper on NIST SRE 2006: Tables 1 to 4 and figures 2 and 3, for all trials and for English.
# Give each release's folder (several are separated by colons), or one --corpus that holds them all.
# A release set to `none` is done without.

# shellcheck disable=SC2034,SC2154 # `option` sets variables, and the shared scripts read others
# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=../nist/lib.sh
source "$recipes/nist/lib.sh"
# shellcheck source=../systems/symmetric_scoring.sh
source "$recipes/systems/symmetric_scoring.sh"

option sre06 "" "SRE 2006: LDC2011S09, LDC2011S10 and LDC2012S01."
option sre05 "" "SRE 2005: LDC2011S01 and LDC2011S04."
option sre04 "" "SRE 2004: LDC2006S44."
option swb2p2 "" "Switchboard-2 Phase II: LDC99S79."
option swbcell2 "" "Switchboard Cellular Part 2: LDC2004S07."
option sre02 "" "SRE 2002: LDC2004S04. It adds to the cohorts, and is read only with --sre02-table."
option sre02-table "" "Table of each SRE 2002 file's speaker and gender."
option keys "" "Folder of NIST's answer keys for 2004 to 2006, if they are not with the releases."
option min-sessions 5 "Fewest recordings of a speaker who trains the JFA model."
option mic-eigenchannels 50 "Eigenchannels for microphones."
presets=("$conf/symmetric-scoring.toml")

check_options() {
  [[ $sre06 != none && $sre05 != none && $sre04 != none ]] || die "SRE 2004, 2005 and 2006 are all needed." 2
}

begin sre06 "$@"
about "Symmetric Scoring on NIST SRE 2006" \
  "tel is 1conv4w-1conv4w and tel_mic is 1conv4w-1convmic. data_counts.txt sets the data beside the paper's."
releases=$exp/releases data=$exp/data
[[ -n $sre02_table ]] || sre02=none

if stage 0 "Import the releases"; then
  import_release sre06 "$sre06" "LDC2011S09 LDC2011S10 LDC2012S01" ${keys:+--corpus "$keys"} \
    --condition 1conv4w-1conv4w --condition 1conv4w-1convmic
  import_release sre05 "$sre05" "LDC2011S01 LDC2011S04" ${keys:+--corpus "$keys"}
  import_release sre04 "$sre04" LDC2006S44 ${keys:+--corpus "$keys"}
  import_release sre02 "$sre02" LDC2004S04 --table "$sre02_table"
  import_release swb2p2 "$swb2p2" LDC99S79
  import_release swbcell2 "$swbcell2" LDC2004S07
  stop_if_incomplete
fi

if stage 1 "Choose the data, as in the paper's section 3"; then
  helper "$recipes/nist/evaluation.py" "$data/eval" \
    tel="$releases/sre06/1conv4w-1conv4w" tel_mic="$releases/sre06/1conv4w-1convmic"
  for release in sre02 sre04 sre05 swb2p2 swbcell2; do
    [[ ${!release} == none ]] || screen_background "$releases/$release/background" "$data/$release"
  done
  phone=(--where channel_type=tel --where length=full)
  spkv subset-data "${phone[@]}" "$data/sre04" "$data/sre04_phone"
  spkv subset-data "${phone[@]}" "$data/sre05" "$data/sre05_phone"
  spkv subset-data --where channel_type=mic "$data/sre05" "$data/mic"

  for_factors=("$data/sre04_phone" "$data/sre05_phone") for_cohorts=("${for_factors[@]}")
  [[ $swb2p2 == none ]] || for_factors+=("$data/swb2p2")
  [[ $swbcell2 == none ]] || for_factors+=("$data/swbcell2")
  [[ $sre02 == none ]] || for_cohorts+=("$data/sre02")
  spkv combine-data "${for_factors[@]}" "$data/phone"
  spkv subset-data --min-per-speaker "$min_sessions" "$data/phone" "$data/jfa"
  spkv combine-data "${for_cohorts[@]}" "$data/impostors"

  # draw INPUT NAME FEMALES MALES [subset-data options]
  draw() {
    spkv subset-data --where gender=f --count "$3" "${@:5}" "$1" "$data/$2_f"
    spkv subset-data --where gender=m --count "$4" "${@:5}" "$1" "$data/$2_m"
    spkv combine-data "$data/$2_f" "$data/$2_m" "$data/$2"
  }
  draw "$data/sre04_phone" ubm 370 246
  draw "$data/impostors" z_cohort 500 446
  draw "$data/impostors" t_cohort 200 200 --per-speaker 1 --seed 1
  record_data "ubm=370 recordings,246 recordings" "jfa=9766 of 738 speakers,7112 of 514 speakers" mic=, \
    "z_cohort=500 recordings,446 recordings" "t_cohort=200 models,200 models" eval/train=, eval/tel=, eval/tel_mic=,
fi

ubm_feats=$exp/feats/ubm.h5 jfa_feats=$exp/feats/jfa.h5 mic_feats=$exp/feats/mic.h5
z_feats=$exp/feats/z_cohort.h5 t_feats=$exp/feats/t_cohort.h5
enroll_feats=$exp/feats/train.h5 test_feats=$exp/feats/tel.h5 mic_test_feats=$exp/feats/tel_mic.h5
enroll=$data/eval/enroll trials=$data/eval/tel.key mic_trials=$data/eval/tel_mic.key

if stage 2 "Features"; then
  for set in train tel tel_mic; do
    spkv extract-feats "$data/eval/$set" "$exp/feats/$set.h5"
  done
  background_features ubm z_cohort t_cohort mic jfa
fi

if stage 3 "A UBM and a JFA model for each gender"; then
  train_backgrounds
fi

if stage 4 "Linear Scoring, Symmetric Scoring and the KL-kernel SVM"; then
  compare_scoring
fi

if stage 5 "Kernels on the speaker factors"; then
  compare_kernels
fi

if stage 6 "Tables and figures"; then
  symmetric_scoring_tables "$data/eval/key" "$exp/paper/symmetric_scoring"
  if [[ -f $data/eval/key_english ]]; then
    symmetric_scoring_tables "$data/eval/key_english" "$exp/paper/symmetric_scoring_english"
  fi
  evaluate "$data/eval/key" --by gender
fi
