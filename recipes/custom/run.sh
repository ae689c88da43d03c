#!/usr/bin/env bash
# A whole experiment on your own recordings: a folder laid out as speaker/file or speaker/session/file, or a
# Kaldi data directory. Some speakers are evaluated and the others train the models, whose sizes follow the
# amount of speech. The papers' systems stand beside `best`, a fusion that should suit any corpus, and
# `calibrated`, its likelihood ratios, which is packed for `spkv verify`.

corpus="" # The folder of recordings, or a data directory. Formats and rates may be mixed.
stereo="" # What to take from files whose channels differ: A, B or mix.
spk2gender="" # For a folder: a list of 'speaker m|f', if it has no file spk2gender.
speaker_depth="" # For a folder: which part of a file's path is its speaker, such as 2 for subset/speaker/file.
no_sessions=false # For a folder: the folders inside a speaker's folder are not sessions.
allow_pipes=false # For a data directory: run the shell commands in its wav.scp.
skip_bad=false # Leave out recordings that are unreadable or hold no speech, instead of stopping.
noise="" # A folder of real sounds without speech to train on, beside the synthetic ones.
seed=0 # Seed of the split and of the trials.
exp=exp/custom # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
[[ -n $corpus ]] || die "Give the folder of recordings as --corpus DIR. See --help." 2
for folder in "$corpus" ${noise:+"$noise"}; do [[ -d $folder ]] || die "$folder: no such folder."; done
[[ $seed =~ ^[0-9]+$ ]] || die "--seed takes a whole number." 2
if [[ -f $corpus/wav.scp ]] && { [[ -n $spk2gender$speaker_depth ]] || $no_sessions; }; then
  die "$corpus is a data directory, so its own lists give the speakers, genders and sessions." 2
fi

begin custom "$exp"
corpus=$(absolute "$corpus") data=$exp/data feats=$exp/feats models=$exp/models scores=$exp/scores

if stage 0 "Listen to the recordings, split the speakers and size the models"; then
  flags=(--require-speech)
  if $skip_bad; then flags+=(--skip-bad); fi
  if [[ -f $corpus/wav.scp ]]; then
    if $allow_pipes; then flags+=(--allow-pipes); fi
    spkv plan-experiment "${flags[@]}" ${stereo:+--channel "$stereo"} --seed "$seed" "$corpus" "$data"
  else
    if $no_sessions; then flags+=(--no-sessions); fi
    spkv prepare-data "${flags[@]}" ${stereo:+--stereo "$stereo"} ${spk2gender:+--spk2gender "$spk2gender"} \
      ${speaker_depth:+--speaker-depth "$speaker_depth"} "$corpus" "$exp/corpus"
    spkv plan-experiment --seed "$seed" "$exp/corpus" "$data"
  fi
  presets "$data/sizes.toml"
  spkv make-trials --seed "$seed" "$data/eval" "$exp/trials"
  cp "$exp/trials/enroll" "$exp/trials/key" "$data"
  "$steps/add_copies.sh" "$data/enroll" "$data/key" "$exp/trials/with_copies"
  about "Speaker verification on your recordings" "$(cat "$data/notes" "$exp/trials/notes")"
fi

[[ -f $data/sizes.toml ]] || die "$exp has no data yet. Start from --stage 0."
presets "$data/sizes.toml"
# Four front ends hear the same audio. A background that is larger than the training set meets only the first.
if cmp -s "$data"/{background,training}/wav.scp; then export SPKV_AUDIO_CACHE=$exp/.decoded; fi

if stage 1 "Features"; then
  for set in background cohort eval; do
    spkv extract-feats "$data/$set" "$feats/$set.h5"
  done
fi

if stage 2 "Universal background model"; then
  spkv train-ubm "$feats/background.h5" "$models/ubm.h5"
fi

if stage 3 "GMM-UBM: log-likelihood ratios, with D-, Z-, T- and ZT-norm"; then
  "$steps/gmm_ubm.sh" "$models/ubm.h5" "$feats/cohort.h5" "$feats/cohort.h5" \
    "$data/enroll" "$feats/eval.h5" "$feats/eval.h5" "$data/key" "$models/map" "$scores"
fi

if stage 4 "JFA: Linear and Symmetric Scoring, with ZT-norm"; then
  stats=$models/stats
  for set in background cohort eval; do
    spkv acc-stats "$models/ubm.h5" "$feats/$set.h5" "$stats/$set.h5"
  done
  "$steps/jfa.sh" "$models/ubm.h5" "$stats/background.h5" "$stats/cohort.h5" "$stats/cohort.h5" \
    "$data/enroll" "$stats/eval.h5" "$data/key" "$models" "$scores"
fi

export SPKV_AUDIO_CACHE=$exp/.decoded
presets "$conf/best.toml" "$data/members.toml"

if stage 5 "The best system: Linear Scoring with S-norm on several front ends, in many conditions"; then
  for member in mel scaled linear; do
    "$steps/member.sh" --front-end "$conf/best/$member.toml" --noise "$noise" \
      "$data/training" "$data/cohort" "$data/eval" "$exp"/trials/with_copies/{enroll,key} \
      "$feats/$member" "$models/$member" "$scores/$member.h5"
  done
  rm -rf "$exp/.decoded"
  spkv fuse-scores "$scores"/{mel,scaled,linear}.h5 "$scores/best.h5"
fi

if stage 6 "Calibrate it on the recordings and their copies; pack and evaluate"; then
  "$steps/deploy.sh" "$exp/trials/with_copies/key" "$exp" "$scores/best.h5"
  "$steps/evaluate.sh" "$data/key" "$exp"
fi
