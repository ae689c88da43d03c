#!/usr/bin/env bash
# The GMM-UBM system of the D-norm paper: relevance MAP, log-likelihood ratios and their normalisations.
#
# Usage: gmm_ubm.sh [options] UBM Z_FEATS T_FEATS ENROLL ENROLL_FEATS TEST_FEATS TRIALS MODELS_DIR SCORES_DIR
# Z_FEATS are the Z cohort, and each speaker of T_FEATS gives a model of the T cohort. MODELS_DIR gets
# models.h5, cohort.h5 and their distances *_kl.h5. SCORES_DIR gets llr.h5, and llr_NORM.h5 for each norm.

norms="d z t zt" # The normalisations.
where="" # Each LABEL=VALUE of the models that this UBM serves, separated by spaces.
cohort_where="" # LABEL=VALUE of the T cohort's speakers.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 9 "$@"
ubm=$1 z_feats=$2 t_feats=$3 enroll=$4 enroll_feats=$5 test_feats=$6 trials=$7 dir=$8 scores=$9

served=()
for label in $where; do served+=(--where "$label"); done

spkv map-adapt ${served[@]+"${served[@]}"} --enroll "$enroll" "$ubm" "$enroll_feats" "$dir/models.h5"
spkv map-adapt ${cohort_where:+--where "$cohort_where"} "$ubm" "$t_feats" "$dir/cohort.h5"
spkv score-llr ${served[@]+"${served[@]}"} --z-cohort "$z_feats" --t-cohort "$dir/cohort.h5" \
  "$ubm" "$dir/models.h5" "$test_feats" "$trials" "$scores/llr.h5"
spkv kl-mc "$ubm" "$dir/models.h5" "$dir/models_kl.h5"

for norm in $norms; do
  flags=(--method "$norm")
  [[ $norm != d* ]] || flags+=(--kl "$dir/models_kl.h5")
  if [[ $norm == dt ]]; then
    spkv kl-mc "$ubm" "$dir/cohort.h5" "$dir/cohort_kl.h5"
    flags+=(--kl "$dir/cohort_kl.h5")
  fi
  spkv normalize "${flags[@]}" "$scores/llr.h5" "$scores/llr_$norm.h5"
done
