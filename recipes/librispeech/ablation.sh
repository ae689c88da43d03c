#!/usr/bin/env bash
# What each lever of best.sh gives, on speakers held out of the background. test-clean is never read.
# The numbered systems each add one lever to the one before, and the last is `best`. Those named 05_with_...
# try a lever on system 05 that the best system does without.

# shellcheck disable=SC2034 # the shared scripts read these variables
# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=local/corpus.sh
source "$recipes/librispeech/local/corpus.sh"
# shellcheck source=../systems/best.sh
source "$recipes/systems/best.sh"
# shellcheck source=../systems/ivector.sh
source "$recipes/systems/ivector.sh"

begin librispeech/ablation "$@"
about "The levers of the best system, on held-out LibriSpeech speakers" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."
dev=true enroll=$exp/data/enroll trials=$exp/data/key models=$exp/models
half_size=(--components 256)

# variant FROM NAME: a folder that starts with the UBM and the statistics of another
variant() {
  mkdir -p "$models/$2/stats"
  ln -f "$models/$1/ubm.h5" "$models/$2"
  ln -f "$models/$1"/stats/{eval,cohort}.h5 "$models/$2/stats"
}

# with_more_sessions NAME FEATURES: system 05, with its eigenchannels trained on cuts of these features
with_more_sessions() {
  use_member mel
  jfa_feats=${2%.h5}_cuts.h5
  spkv cut-feats "$2" "$jfa_feats"
  variant small "$1"
  member_scores "$models/$1" "05_with_$1"
}

if stage 0 "Prepare the data"; then
  prepare_librispeech
  spkv subset-data --config "$conf/best.toml" "$exp/data/background" "$exp/data/training"
fi

if stage 1 "From the system of run.sh: normalisation, cuts and cohorts"; then
  presets=("$conf/librispeech.toml") t_set=cohort
  member_features paper
  train_world "$models/paper"
  jfa_feats=$ubm_feats
  member_scores "$models/paper" 01_s_norm
  spkv normalize --method zt "$models/paper/ls.h5" "$scores/00_ls_zt.h5"

  presets=("$conf/best.toml")
  for step in cohort:02_u_on_cuts training:03_longer_t_cohort; do
    t_set=${step%:*}
    use_member paper
    variant paper "$t_set"
    member_scores "$models/$t_set" "${step#*:}"
  done
fi

presets=("$conf/best.toml") t_set=training

if stage 2 "The front end"; then
  member_features wide --window-ms 25 --cepstra 20 --deltas 2
  train_world "$models/wide" "${half_size[@]}"
  member_scores "$models/wide" 04_wide_band
  member_features mel
  train_world "$models/small" "${half_size[@]}"
  member_scores "$models/small" 05_short_window
fi

if stage 3 "A larger UBM, and fusion"; then
  fused=()
  for member in mel linear raw fine warped; do
    scores=$exp/members best_member "$member"
    fused+=("$exp/members/$member.h5")
    if ((${#fused[@]} == 1)); then
      ln -f "${fused[0]}" "$scores/06_larger_ubm.h5"
    else
      spkv fuse-scores "${fused[@]}" "$scores/$(printf %02d $((5 + ${#fused[@]})))_fuse_$member.h5"
    fi
  done
fi

if stage 4 "Levers that are left out"; then
  spkv normalize --method as "$models/small/ls.h5" "$scores/05_with_as_norm.h5"
  use_member mel
  scores=$models/small score_speakers "$models/small" jfa ss score-ss --length-norm
  spkv normalize --method s "$models/small/ss.h5" "$scores/05_with_ss_cosine.h5"

  jfa_feats=$ubm_feats t_feats=$z_feats
  scores=$models/small ivector_system "$models/small"
  ln -f "$models/small/ivector_plda_s.h5" "$scores/05_with_ivector_plda.h5"

  spkv extract-feats --speed 0.9 --speed 1 --speed 1.1 "$exp/data/training" "$exp/feats/mel/speeds.h5"
  with_more_sessions speeds "$exp/feats/mel/speeds.h5"

  spkv simulate-channel --through room --through electret "$exp/data/training" "$exp/data/simulated"
  spkv combine-data "$exp/data/training" "$exp/data/simulated" "$exp/data/augmented"
  spkv extract-feats "$exp/data/augmented" "$exp/feats/mel/augmented.h5"
  with_more_sessions channels "$exp/feats/mel/augmented.h5"
fi

if stage 5 "Evaluate"; then
  evaluate "$trials" --baseline 05_short_window
fi
