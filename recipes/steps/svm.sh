#!/usr/bin/env bash
# Train an SVM for each model and each member of the T cohort, and score with them. The Z cohort is also the
# SVMs' negatives, as in the Symmetric Scoring paper.
#
# Usage: svm.sh [options] BACKGROUND ENROLLED_DIR TRIALS SCORES
# ENROLLED_DIR is from enrol.sh, and gets svm_KERNEL_models.h5 and svm_KERNEL_cohort.h5.

kernel=kl # The kernel.
where="" # LABEL=VALUE of the models.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 4 "$@"
background=$1 dir=$2 trials=$3 scores=$4

for side in models cohort; do
  spkv train-svm --kernel "$kernel" "$background" "$dir/$side.h5" "$dir/impostors.h5" "$dir/svm_${kernel}_$side.h5"
done
spkv score-svm ${where:+--where "$where"} --z-cohort "$dir/impostors.h5" --t-cohort "$dir/svm_${kernel}_cohort.h5" \
  "$background" "$dir/svm_${kernel}_models.h5" "$dir/tests.h5" "$trials" "$scores"
