#!/usr/bin/env bash
# A whole experiment on your own recordings, laid out as speaker/file or speaker/session/file.
# Some speakers are evaluated and the others train the models, whose sizes follow the amount of speech.
# The papers' systems stand beside `best`, a fusion that should suit any corpus, and `calibrated`, which also
# weighs the front ends that suit only some, and is packed for `spkv verify`.

# shellcheck disable=SC2034,SC2154 # `option` sets variables, and the shared scripts read others
# shellcheck source=../lib.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=../systems/baseline.sh
source "$recipes/systems/baseline.sh"
# shellcheck source=../systems/best.sh
source "$recipes/systems/best.sh"

option corpus "" "The folder of recordings. Formats and rates may be mixed."
option stereo "" "What to take from files whose channels differ: A, B or mix."
option spk2gender "" "List of 'speaker m|f', if the corpus has no file spk2gender."
option speaker-depth "" "Which folder of a file's path is its speaker: 2 for subset/speaker/file."
option no-sessions false "The folders inside a speaker's folder are not sessions."
option skip-bad false "Leave out recordings that are unreadable or hold no speech, instead of stopping."
option seed 0 "Seed of the split and of the trials."

check_options() {
  [[ -n $corpus ]] || die "Give the folder of recordings as --corpus DIR. See --help." 2
  [[ -d $corpus ]] || die "$corpus: no such folder."
  [[ $seed =~ ^[0-9]+$ ]] || die "--seed takes a whole number." 2
}

begin custom "$@"
sizes=$exp/data/sizes.toml

if stage 0 "Listen to the recordings, split the speakers and size the models"; then
  flags=(${stereo:+--stereo "$stereo"} ${spk2gender:+--spk2gender "$spk2gender"})
  flags+=(${speaker_depth:+--speaker-depth "$speaker_depth"})
  if $no_sessions; then flags+=(--no-sessions); fi
  if $skip_bad; then flags+=(--skip-bad); fi
  spkv prepare-data --require-speech ${flags[@]+"${flags[@]}"} "$corpus" "$exp/corpus"
  helper "$recipes/custom/local/plan.py" "$exp/corpus" "$exp/data" "$seed"
  presets=("$sizes")
  spkv make-trials --seed "$seed" "$exp/data/eval" "$exp/trials"
  cp "$exp/trials/enroll" "$exp/trials/key" "$exp/data"
  about "Speaker verification on your recordings" "$(cat "$exp/data/notes" "$exp/trials/notes")"
fi

[[ -f $sizes ]] || die "$exp has no data yet. Start from --stage 0."
presets=("$sizes")
# Five front ends hear the same audio. A background that is larger than the training set meets only the first.
decoded=$exp/.decoded
if cmp -s "$exp"/data/{background,training}/wav.scp; then export SPKV_AUDIO_CACHE=$decoded; fi
baseline_systems

export SPKV_AUDIO_CACHE=$decoded
presets=("$conf/best.toml" "$exp/data/members.toml") t_set=cohort

if stage 5 "The best system: Linear Scoring with S-norm on several front ends"; then
  for member in mel linear warped raw; do best_member "$member"; done
  rm -rf "$decoded"
  fuse_members best mel linear warped
fi

if stage 6 "Weigh it against the long-term spectrum and the telephone band; pack and evaluate"; then
  deploy "$trials" best raw ls_zt
  evaluate "$trials"
fi
