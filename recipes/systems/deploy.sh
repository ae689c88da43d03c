# shellcheck shell=bash disable=SC2154
# Leaves a system that is ready for `spkv verify`. Call it before `evaluate`.

# deploy KEY SYSTEM...: calibrate or fuse $exp/scores/SYSTEM.h5 on the trials of KEY, and write
#
#   $exp/system.h5              the packed system, with $exp/calibration.h5
#   $exp/scores/calibrated.h5   each trial's ratio by a calibration that has met neither of its speakers
#
# The trials' speakers must be labelled, and be in no training set or cohort.
deploy() {
  local key=$1 name systems=()
  for name in "${@:2}"; do systems+=("$exp/scores/$name.h5"); done
  spkv train-calibration --durations --folds 8 --cross-validated "$exp/scores/calibrated.h5" \
    "$key" "${systems[@]}" "$exp/calibration.h5" >"$exp/log/calibration.txt"
  spkv pack "$exp/calibration.h5" "$exp/system.h5"
}
