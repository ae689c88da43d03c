#!/usr/bin/env bash
# The experiment of the D-norm paper: each model is scored against the world model of its gender and handset,
# and the normalised scores of all these cells are pooled.
#
# Usage: compare_normalizations.sh [options] Z_FEATS T_FEATS ENROLL ENROLL_FEATS TEST_FEATS TRIALS MODELS_DIR SCORES_DIR
# MODELS_DIR has CELL/ubm.h5, and gets what gmm_ubm.sh makes beside it. SCORES_DIR gets llr.h5 and llr_NORM.h5.

cells="f_electret f_carbon m_electret m_carbon" # GENDER_HANDSET of each world model.
norms="d z t dt hz ht" # The normalisations.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 8 "$@"
z_feats=$1 t_feats=$2 enroll=$3 enroll_feats=$4 test_feats=$5 trials=$6 models=$7 scores=$8

folders=()
for cell in $cells; do
  dir=$models/$cell gender=gender=${cell%%_*} handset=handset=${cell#*_}
  # The T cohort has every handset, or T-norm would be HT-norm.
  "$steps/gmm_ubm.sh" --norms "$norms" --where "$gender $handset" --cohort-where "$gender" \
    "$dir/ubm.h5" "$z_feats" "$t_feats" "$enroll" "$enroll_feats" "$test_feats" "$trials" "$dir" "$dir/scores"
  folders+=("$dir/scores")
done
"$steps/pool.sh" "${folders[@]}" "$scores"
