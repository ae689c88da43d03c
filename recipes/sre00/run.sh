#!/usr/bin/env bash
# The D-norm paper on NIST SRE 2000: figures 1 to 4 for women on electret handsets, then every normalisation
# for each gender and handset. The speakers and handsets come from plain tables; see the README beside this file.

# shellcheck disable=SC2034,SC2154 # `option` sets variables, and the shared scripts read others
# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=../nist/lib.sh
source "$recipes/nist/lib.sh"
# shellcheck source=../systems/d_norm.sh
source "$recipes/systems/d_norm.sh"

option sre00 "" "SRE 2000: LDC2001S97. Several folders are separated by colons."
option models "" "Table with the columns model, train, speaker, gender and handset."
option segments "" "Table with the columns segment, speaker, gender and handset."
option background "" "Switchboard-2 audio for the world models and cohorts: by default LDC99S79."
option background-table "" "Table with the columns segment, channel and handset of that audio."
option cells "f_electret f_carbon m_electret m_carbon" "Genders and handsets to evaluate. The first is drawn."
option world-size 200 "Recordings for each world model."
option cohort-size 100 "Z-norm recordings, and T-norm speakers, of each gender and handset."
presets=("$conf/d-norm.toml")

check_options() {
  local name missing=""
  for name in models segments background_table; do
    [[ -f ${!name} ]] || missing+=" --${name//_/-}"
  done
  [[ -z $missing ]] || die "These options must each name a table:$missing. See --help." 2
}

begin sre00 "$@"
about "D-norm on NIST SRE 2000" \
  "The paper does not name its background data. data_counts.txt says what was used here."
releases=$exp/releases data=$exp/data

if stage 0 "Import the releases"; then
  import_release sre00 "$sre00" LDC2001S97 --table "$models" --table "$segments" --condition detect1
  import_release swb2p2 "$background" LDC99S79 --table "$background_table"
  stop_if_incomplete
fi

if stage 1 "Choose the data"; then
  helper "$recipes/nist/evaluation.py" --cells "$cells" "$data/eval" test="$releases/sre00/detect1"
  screen_background "$releases/swb2p2/background" "$data/background"

  # draw NAME [subset-data options]: so much from each gender and handset. HZ- and HT-norm need both handsets.
  draw() {
    local cell parts=()
    for cell in {f,m}_{electret,carbon}; do
      [[ " $cells" == *" ${cell%_*}_"* ]] || continue
      parts+=("$data/$1_$cell")
      spkv subset-data --where "gender=${cell%_*}" --where "handset=${cell#*_}" "${@:2}" \
        "$data/background" "$data/$1_$cell"
    done
    spkv combine-data "${parts[@]}" "$data/$1"
  }
  draw ubm --count "$world_size"
  draw z_cohort --count "$cohort_size" --seed 1
  draw t_cohort --count "$cohort_size" --seed 2 --per-speaker 1
  record_data "eval/train=506 speakers on electret," eval/test=, ubm=, z_cohort=, t_cohort=,
fi

ubm_feats=$exp/feats/ubm.h5 z_feats=$exp/feats/z_cohort.h5 t_feats=$exp/feats/t_cohort.h5
enroll_feats=$exp/feats/train.h5 test_feats=$exp/feats/test.h5
enroll=$data/eval/enroll trials=$data/eval/key

if stage 2 "Features"; then
  spkv extract-feats "$data/eval/train" "$enroll_feats"
  spkv extract-feats "$data/eval/test" "$test_feats"
  background_features ubm z_cohort t_cohort
fi

if stage 3 "A world model for each gender and handset"; then
  train_worlds
fi

if stage 4 "Log-likelihood ratios, and each normalisation"; then
  compare_normalizations
fi

if stage 5 "Figures and tables"; then
  d_norm_figures "$trials" "$exp/paper/d_norm" "${cells%% *}"
  evaluate "$trials" --by gender
fi
