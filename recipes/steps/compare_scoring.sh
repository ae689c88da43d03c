#!/usr/bin/env bash
# The systems of Tables 1 to 3 of the Symmetric Scoring paper, on one condition.
#
# Usage: compare_scoring.sh [options] UBM JFA Z_STATS T_STATS ENROLL ENROLL_STATS TEST_STATS TRIALS MODELS_DIR SCORES_DIR
# MODELS_DIR gets what enrol.sh and svm.sh make. SCORES_DIR gets ls.h5, ss.h5, approx_ss.h5, svm.h5 and
# map_ls.h5 (Linear Scoring without JFA), each also with _zt.

where="" # LABEL=VALUE of the models and the cohorts.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 10 "$@"
ubm=$1 jfa=$2 z_stats=$3 t_stats=$4 enroll=$5 enroll_stats=$6 test_stats=$7 trials=$8 dir=$9 scores=${10}

spkv map-adapt ${where:+--where "$where"} --enroll "$enroll" "$ubm" "$enroll_stats" "$dir/map_models.h5"
spkv map-adapt ${where:+--where "$where"} "$ubm" "$t_stats" "$dir/map_cohort.h5"
spkv score-ls ${where:+--where "$where"} --z-cohort "$z_stats" --t-cohort "$dir/map_cohort.h5" \
  "$ubm" "$dir/map_models.h5" "$test_stats" "$trials" "$scores/map_ls.h5"

"$steps/enrol.sh" --where "$where" "$jfa" "$z_stats" "$t_stats" "$enroll" "$enroll_stats" "$test_stats" "$dir"
spkv score-ls ${where:+--where "$where"} --z-cohort "$z_stats" --t-cohort "$dir/cohort.h5" \
  "$jfa" "$dir/models.h5" "$test_stats" "$trials" "$scores/ls.h5"
spkv score-ss ${where:+--where "$where"} --z-cohort "$dir/impostors.h5" --t-cohort "$dir/cohort.h5" \
  "$jfa" "$dir/models.h5" "$dir/tests.h5" "$trials" "$scores/ss.h5"
spkv score-ss --approximate ${where:+--where "$where"} --z-cohort "$dir/impostors.h5" --t-cohort "$dir/cohort.h5" \
  "$jfa" "$dir/models.h5" "$dir/tests.h5" "$trials" "$scores/approx_ss.h5"
"$steps/svm.sh" --where "$where" "$jfa" "$dir" "$trials" "$scores/svm.h5"

for system in map_ls ls ss approx_ss svm; do
  spkv normalize --method zt "$scores/$system.h5" "$scores/${system}_zt.h5"
done
