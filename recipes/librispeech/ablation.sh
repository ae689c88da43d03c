#!/usr/bin/env bash
# What each lever of best.sh gives, on speakers held out of the background. test-clean is never read.
# The numbered systems each add one lever to the one before, and the last is `best`. Those named 05_with_...
# try a lever on system 05 that the best system does without.

corpus="" # The LibriSpeech folder, in FLAC or Opus. By default it is downloaded (7 GB).
mirror=https://www.openslr.org/resources/12 # Where to download from.
exp=exp/librispeech_ablation # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
[[ -z $corpus || -d $corpus ]] || die "$corpus: no such folder."

begin librispeech/ablation "$exp"
about "The levers of the best system, on held-out LibriSpeech speakers" \
  "Read speech by Panayotov, Chen, Povey and Khudanpur, from LibriVox readers (CC BY 4.0)."
data=$exp/data feats=$exp/feats models=$exp/models scores=$exp/scores

# features FEATS_DIR [extract-feats options]
features() {
  local set
  for set in training cohort eval; do
    spkv extract-feats "${@:2}" "$data/$set" "$1/$set.h5"
  done
  spkv cut-feats "$1/training.h5" "$1/cuts.h5"
}

# world FEATS_DIR WORLD_DIR [train-ubm options]: a UBM, and the statistics of every set
world() {
  local set
  spkv train-ubm "${@:3}" "$1/training.h5" "$2/ubm.h5"
  for set in training cuts cohort eval; do
    spkv acc-stats "$2/ubm.h5" "$1/$set.h5" "$2/stats/$set.h5"
  done
}

# system NAME WORLD_DIR JFA_SET T_SET: Linear Scoring with S-norm, from these sets of the world's statistics
system() {
  "$steps/jfa.sh" --methods ls --norms "" "$2/ubm.h5" "$2/stats/$3.h5" "$2/stats/cohort.h5" "$2/stats/$4.h5" \
    "$data/enroll" "$2/stats/eval.h5" "$data/key" "$models/$1" "$models/$1"
  spkv normalize --method s "$models/$1/ls.h5" "$scores/$1.h5"
}

# with_more_sessions SET: system 05, with its eigenchannels trained on cuts of these features
with_more_sessions() {
  spkv cut-feats "$feats/mel/$1.h5" "$feats/mel/$1_cuts.h5"
  spkv acc-stats "$models/small/ubm.h5" "$feats/mel/$1_cuts.h5" "$models/small/stats/$1_cuts.h5"
  system "05_with_$1" "$models/small" "$1_cuts" training
}

if stage 0 "Prepare the data"; then
  "$recipes/librispeech/local/data.sh" --corpus "$corpus" --mirror "$mirror" --dev "$exp/download" "$data"
  spkv subset-data --config "$conf/best.toml" "$data/background" "$data/training"
fi

if stage 1 "From the system of run.sh: normalisation, cuts and cohorts"; then
  presets "$conf/librispeech.toml"
  features "$feats/paper"
  world "$feats/paper" "$models/paper"
  system 01_s_norm "$models/paper" training cohort
  spkv normalize --method zt "$models/01_s_norm/ls.h5" "$scores/00_ls_zt.h5"

  presets "$conf/best.toml"
  system 02_u_on_cuts "$models/paper" cuts cohort
  system 03_longer_t_cohort "$models/paper" cuts training
fi

presets "$conf/best.toml"

if stage 2 "The front end"; then
  features "$feats/wide" --window-ms 25 --cepstra 20 --deltas 2
  world "$feats/wide" "$models/wide" --config "$conf/librispeech.toml"
  system 04_wide_band "$models/wide" cuts training
  features "$feats/mel"
  world "$feats/mel" "$models/small" --config "$conf/librispeech.toml"
  system 05_short_window "$models/small" cuts training
fi

if stage 3 "A larger UBM, and fusion"; then
  fused=()
  for member in mel linear raw fine warped; do
    "$steps/member.sh" --front-end "$conf/best/$member.toml" --t-cohort training \
      "$data/training" "$data/cohort" "$data/eval" "$data/enroll" "$data/key" \
      "$feats/$member" "$models/$member" "$exp/members/$member.h5"
    fused+=("$exp/members/$member.h5")
    if ((${#fused[@]} == 1)); then
      [[ ${fused[0]} -ef $scores/06_larger_ubm.h5 ]] || ln -f "${fused[0]}" "$scores/06_larger_ubm.h5"
    else
      spkv fuse-scores "${fused[@]}" "$scores/$(printf %02d $((5 + ${#fused[@]})))_fuse_$member.h5"
    fi
  done
fi

if stage 4 "Levers that are left out"; then
  dir=$models/05_short_window stats=$models/small/stats
  spkv normalize --method as "$dir/ls.h5" "$scores/05_with_as_norm.h5"

  spkv score-ss --length-norm --z-cohort "$stats/cohort.h5" --t-cohort "$dir/jfa_cohort.h5" \
    "$dir/jfa.h5" "$dir/jfa_models.h5" "$stats/eval.h5" "$data/key" "$dir/ss.h5"
  spkv normalize --method s "$dir/ss.h5" "$scores/05_with_ss_cosine.h5"

  "$steps/ivector.sh" --norms "" "$models/small/ubm.h5" "$stats/training.h5" "$stats/cohort.h5" \
    "$data/enroll" "$stats/eval.h5" "$data/key" "$dir" "$dir"
  spkv normalize --method s "$dir/ivector_plda.h5" "$scores/05_with_ivector_plda.h5"

  spkv extract-feats --speed 0.9 --speed 1 --speed 1.1 "$data/training" "$feats/mel/speeds.h5"
  with_more_sessions speeds

  spkv simulate-channel --through room --through electret "$data/training" "$data/simulated"
  spkv combine-data "$data/training" "$data/simulated" "$data/augmented"
  spkv extract-feats "$data/augmented" "$feats/mel/channels.h5"
  with_more_sessions channels
fi

if stage 5 "Evaluate"; then
  "$steps/evaluate.sh" "$data/key" "$exp" --baseline 05_short_window
fi
