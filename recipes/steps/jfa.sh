#!/usr/bin/env bash
# A JFA model, and Linear and Symmetric Scoring with it.
#
# Usage: jfa.sh [options] UBM TRAINING_STATS Z_STATS T_STATS ENROLL EVAL_STATS TRIALS MODELS_DIR SCORES_DIR
# Z_STATS are the Z cohort, and each speaker of T_STATS gives a model of the T cohort. EVAL_STATS hold the
# enrolments and the tests. MODELS_DIR gets jfa.h5, jfa_models.h5 and jfa_cohort.h5. SCORES_DIR gets
# METHOD.h5 and METHOD_NORM.h5.

methods="ls ss" # The scoring methods.
norms="zt" # The normalisations.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 9 "$@"
ubm=$1 training=$2 z_stats=$3 t_stats=$4 enroll=$5 eval_stats=$6 trials=$7 dir=$8 scores=$9

spkv train-jfa "$ubm" "$training" "$dir/jfa.h5"
spkv map-adapt --enroll "$enroll" "$dir/jfa.h5" "$eval_stats" "$dir/jfa_models.h5"
spkv map-adapt "$dir/jfa.h5" "$t_stats" "$dir/jfa_cohort.h5"
for method in $methods; do
  spkv "score-$method" --z-cohort "$z_stats" --t-cohort "$dir/jfa_cohort.h5" \
    "$dir/jfa.h5" "$dir/jfa_models.h5" "$eval_stats" "$trials" "$scores/$method.h5"
  for norm in $norms; do
    spkv normalize --method "$norm" "$scores/$method.h5" "$scores/${method}_$norm.h5"
  done
done
