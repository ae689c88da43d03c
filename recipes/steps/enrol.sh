#!/usr/bin/env bash
# Enrol all four sides of an experiment once, for the scorers that compare two models.
#
# Usage: enrol.sh [options] BACKGROUND Z_STATS T_STATS ENROLL ENROLL_STATS TEST_STATS ENROLLED_DIR
# ENROLLED_DIR gets models.h5, tests.h5, the Z cohort impostors.h5 and the T cohort cohort.h5.

where="" # LABEL=VALUE of the models and the cohorts.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 7 "$@"
background=$1 z_stats=$2 t_stats=$3 enroll=$4 enroll_stats=$5 test_stats=$6 dir=$7

spkv map-adapt ${where:+--where "$where"} --enroll "$enroll" "$background" "$enroll_stats" "$dir/models.h5"
spkv map-adapt ${where:+--where "$where"} "$background" "$t_stats" "$dir/cohort.h5"
spkv map-adapt --per-utterance "$background" "$test_stats" "$dir/tests.h5"
spkv map-adapt --per-utterance ${where:+--where "$where"} "$background" "$z_stats" "$dir/impostors.h5"
