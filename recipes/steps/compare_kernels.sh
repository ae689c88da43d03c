#!/usr/bin/env bash
# The systems of Table 4 of the Symmetric Scoring paper: kernels on the speaker factors, directly and in an SVM.
#
# Usage: compare_kernels.sh [options] JFA ENROLLED_DIR TRIALS SCORES_DIR
# JFA has eigenvoices, and ENROLLED_DIR is from enrol.sh. SCORES_DIR gets direct_KERNEL_zt.h5 and
# svm_KERNEL_zt.h5, and the raw scores in raw/.

where="" # LABEL=VALUE of the models.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
expect 4 "$@"
jfa=$1 dir=$2 trials=$3 scores=$4

for kernel in linear cosine gaussian polynomial; do
  spkv score-kernel --kernel "$kernel" ${where:+--where "$where"} \
    --z-cohort "$dir/impostors.h5" --t-cohort "$dir/cohort.h5" \
    "$jfa" "$dir/models.h5" "$dir/tests.h5" "$trials" "$scores/raw/direct_$kernel.h5"
  "$steps/svm.sh" --kernel "$kernel" --where "$where" "$jfa" "$dir" "$trials" "$scores/raw/svm_$kernel.h5"
  for system in "direct_$kernel" "svm_$kernel"; do
    spkv normalize --method zt "$scores/raw/$system.h5" "$scores/${system}_zt.h5"
  done
done
