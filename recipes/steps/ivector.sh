#!/usr/bin/env bash
# The i-vector system, scored by the cosine and by PLDA.
#
# Usage: ivector.sh [options] UBM TRAINING_STATS COHORT_STATS ENROLL EVAL_STATS TRIALS MODELS_DIR SCORES_DIR
# EVAL_STATS hold the enrolments and the tests. MODELS_DIR gets extractor.h5, plda.h5 and ivectors/.
# SCORES_DIR gets ivector_cosine.h5 and ivector_plda.h5, each also with _NORM.

norms="s" # The normalisations.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 8 "$@"
ubm=$1 training=$2 cohort=$3 enroll=$4 eval_stats=$5 trials=$6 dir=$7 scores=$8
vectors=$dir/ivectors

spkv train-ivector "$ubm" "$training" "$dir/extractor.h5"
spkv extract-ivectors "$dir/extractor.h5" "$training" "$vectors/training.h5"
spkv extract-ivectors "$dir/extractor.h5" "$cohort" "$vectors/cohort.h5"
spkv extract-ivectors "$dir/extractor.h5" "$eval_stats" "$vectors/eval.h5"
spkv train-plda "$vectors/training.h5" "$dir/plda.h5"

flags=(--enroll "$enroll" --z-cohort "$vectors/cohort.h5" --t-cohort "$vectors/cohort.h5")
spkv score-cosine "${flags[@]}" "$vectors/eval.h5" "$vectors/eval.h5" "$trials" "$scores/ivector_cosine.h5"
spkv score-plda "${flags[@]}" "$dir/plda.h5" "$vectors/eval.h5" "$vectors/eval.h5" "$trials" "$scores/ivector_plda.h5"
for system in ivector_cosine ivector_plda; do
  for norm in $norms; do
    spkv normalize --method "$norm" "$scores/$system.h5" "$scores/${system}_$norm.h5"
  done
done
