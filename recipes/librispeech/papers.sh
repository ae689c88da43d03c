#!/usr/bin/env bash
# Every table and figure of the Symmetric Scoring and D-norm papers, on LibriSpeech through SIMULATED channels.
# Each segment is a call on an electret or carbon handset of its own (tel). In tel_mic the tests are heard
# by a microphone in a room instead. The tables and figures are left in EXP/paper.

# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=local/corpus.sh
source "$recipes/librispeech/local/corpus.sh"
# shellcheck source=../systems/symmetric_scoring.sh
source "$recipes/systems/symmetric_scoring.sh"
# shellcheck source=../systems/d_norm.sh
source "$recipes/systems/d_norm.sh"

option mic-eigenchannels 50 "Eigenchannels to stack from the microphone sessions."
option kernel-eigenvoices 100 "Rank of V for the kernels on speaker factors (Table 4)."
begin librispeech/papers "$@"
about "LibriSpeech, simulated channels" \
  "The telephone lines, handsets and rooms are simulated. These error rates are not those of real calls." \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."

data=$exp/data
enroll=$data/enroll_tel trials=$data/key_tel mic_trials=$data/key_tel_mic
handsets=(--through electret --through carbon)

# use_features FOLDER: the role of each archive there
# shellcheck disable=SC2034
use_features() {
  ubm_feats=$1/background_tel.h5 jfa_feats=$1/background_tel.h5 mic_feats=$1/background_mixed.h5
  z_feats=$1/cohort_tel.h5 t_feats=$1/cohort_tel.h5
  enroll_feats=$1/eval_tel.h5 test_feats=$1/eval_tel.h5 mic_test_feats=$1/eval_mic.h5
}

# core_trials SUFFIX CONDITION: the protocol's core trials, on the simulated copies of their tests
core_trials() {
  sed -n "s/^\([^ ]* [^ ]*\) \([a-z]*\) core\$/\1-$1 \2 $2/p" "$data/key"
}

if stage 0 "Prepare the data"; then
  prepare_librispeech
  grep -e '-s[0-9]* ' "$data/eval/utt2spk" >"$data/eval_segments.list"
  spkv subset-data --utterances "$data/eval_segments.list" "$data/eval" "$data/eval_segments"
  spkv subset-data --per-speaker 12 "$data/background" "$data/background_calls"
  sed 's/$/-tel/' "$data/enroll" >"$enroll"
  header=$(head -n 1 "$data/key")
  { echo "$header" && core_trials tel tel; } >"$trials"
  { echo "$header" && core_trials mic tel_mic; } >"$mic_trials"
  { cat "$trials" && core_trials mic tel_mic; } >"$data/key_both"
fi

if stage 1 "Simulate the channels"; then
  spkv simulate-channel "${handsets[@]}" --copies 4 --suffix tel "$data/background_calls" "$data/background_tel"
  spkv simulate-channel --through room --through electret --through room --through carbon --copies 2 --suffix mixed \
    "$data/background_calls" "$data/background_mixed"
  spkv simulate-channel "${handsets[@]}" --suffix cohort "$data/cohort" "$data/cohort_tel"
  spkv simulate-channel "${handsets[@]}" --suffix tel "$data/eval_segments" "$data/eval_tel"
  spkv simulate-channel --through room --suffix mic "$data/eval_segments" "$data/eval_mic"
fi

presets=("$conf/librispeech-papers.toml")
use_features "$exp/feats"

if stage 2 "Symmetric Scoring: features"; then
  for set in background_tel background_mixed cohort_tel eval_tel eval_mic; do
    spkv extract-feats "$data/$set" "$exp/feats/$set.h5"
  done
fi

if stage 3 "Symmetric Scoring: a UBM and JFA models for each gender"; then
  train_backgrounds
fi

if stage 4 "Symmetric Scoring: LS, SS and the SVM"; then
  compare_scoring
fi

if stage 5 "Symmetric Scoring: kernels on the speaker factors"; then
  compare_kernels
fi

presets=("$conf/d-norm.toml")
use_features "$exp/feats/d_norm"
scores=$exp/scores/d_norm

if stage 6 "D-norm: features, and a world model for each gender and handset"; then
  for set in background_tel cohort_tel eval_tel; do
    spkv extract-feats "$data/$set" "$exp/feats/d_norm/$set.h5"
  done
  train_worlds
fi

if stage 7 "D-norm: scores and their normalisations"; then
  compare_normalizations
fi

if stage 8 "Tables and figures"; then
  symmetric_scoring_tables "$data/key_both" "$exp/paper/symmetric_scoring"
  d_norm_figures "$trials" "$exp/paper/d_norm"
fi

if stage 9 "Pack Symmetric Scoring for the telephone condition, and evaluate"; then
  spkv pool-scores "$exp"/models/{f,m}/tel/ss_zt.h5 "$exp/models/ss_zt.h5"
  spkv train-calibration "$trials" "$exp/models/ss_zt.h5" "$exp/calibration.h5" >"$exp/log/calibration.txt"
  spkv pack "$exp/calibration.h5" "$exp/system.h5"
  evaluate "$data/key_both"
fi
