# shellcheck shell=bash disable=SC2154,SC2034
# The experiments of the Symmetric Scoring paper: a system for each gender, with their scores pooled.
# They take the variables of gmm_ubm.sh and jfa.sh, whose archives hold every gender, and also
#
#   mic_feats, mic_eigenchannels   microphone sessions, and how many eigenchannels to stack from them
#   mic_test_feats, mic_trials     the telephone-to-microphone condition; with no trials it is left out
#   genders                        the values of the label `gender`
#   kernel_eigenvoices             optional: the kernels get a JFA model of their own, with this rank of V
#
# The Z cohort is also the SVMs' negatives, as in the paper.

# shellcheck source=gmm_ubm.sh
source "$recipes/systems/gmm_ubm.sh"
# shellcheck source=jfa.sh
source "$recipes/systems/jfa.sh"

: "${genders:=f m}" "${mic_eigenchannels:=50}"

# for_each_gender FUNCTION: call it with each gender's folder, and with $where set
for_each_gender() {
  local gender where
  for gender in $genders; do
    where=gender=$gender
    "$1" "$exp/models/$gender"
  done
}

# train_backgrounds: $exp/models/GENDER/{ubm,jfa,stacked}.h5
train_backgrounds() {
  for_each_gender train_background
}

train_background() {
  train_world "$1"
  train_factors "$1"
  [[ -z ${mic_trials:-} ]] ||
    spkv train-jfa --where "$where" --extend --eigenchannels "$mic_eigenchannels" "$1/jfa.h5" "$mic_feats" "$1/stacked.h5"
}

# compare_scoring: $exp/scores/{ls,ss,approx_ss,svm,map_ls}.h5, each also with _zt (Tables 1 to 3)
compare_scoring() {
  local folders=()
  for_each_gender score_conditions
  pool_systems "$exp/scores" "${folders[@]}"
}

score_conditions() {
  enrol_speakers "$1" ubm
  score_condition "$1" jfa tel
  if [[ -n ${mic_trials:-} ]]; then
    local test_feats=$mic_test_feats trials=$mic_trials
    name_stats "$1"
    spkv acc-stats "$1/ubm.h5" "$test_feats" "$test_stats"
    score_condition "$1" stacked tel_mic
  fi
}

# score_condition DIR NAME CONDITION: every system with the background DIR/NAME.h5, in DIR/CONDITION
score_condition() {
  local scores=$1/$3 system
  folders+=("$scores")
  enrol_all "$1" "$2"
  score_speakers "$1" ubm map_ls score-ls
  score_speakers "$1" "$2" ls score-ls
  score_enrolled "$1/$2" "$1/$2" "$scores/ss.h5" score-ss
  score_enrolled "$1/$2" "$1/$2" "$scores/approx_ss.h5" score-ss --approximate
  score_svms "$1/$2" kl "$scores/svm.h5"
  for system in map_ls ls ss approx_ss svm; do
    normalize_all "$scores/$system.h5" zt
  done
}

# enrol_all DIR NAME: as enrol_speakers, and the tests and Z cohort too, once for all the scorers that need it
enrol_all() {
  enrol_speakers "$1" "$2"
  spkv map-adapt --per-utterance "$1/$2.h5" "$test_stats" "$1/$2_tests.h5"
  spkv map-adapt --per-utterance --where "$where" "$1/$2.h5" "$z_stats" "$1/$2_impostors.h5"
}

# score_enrolled BACKGROUND MODELS OUTPUT COMMAND [options]: both are stems of what enrol_all or train-svm made
score_enrolled() {
  spkv "${@:4}" --where "$where" --z-cohort "$1_impostors.h5" --t-cohort "$2_cohort.h5" \
    "$1.h5" "$2_models.h5" "$1_tests.h5" "$trials" "$3"
}

# score_svms BACKGROUND KERNEL OUTPUT
score_svms() {
  local side
  for side in models cohort; do
    spkv train-svm --kernel "$2" "$1.h5" "$1_$side.h5" "$1_impostors.h5" "$1_svm_$2_$side.h5"
  done
  score_enrolled "$1" "$1_svm_$2" "$3" score-svm
}

# compare_kernels: $exp/scores/kernels/{direct,svm}_KERNEL_zt.h5 on the telephone condition (Table 4)
compare_kernels() {
  local folders=()
  for_each_gender score_kernels
  pool_systems "$exp/scores/kernels" "${folders[@]}"
}

score_kernels() {
  local name=jfa raw=$1/kernels/raw kernel system
  folders+=("$1/kernels")
  if [[ -n ${kernel_eigenvoices:-} ]]; then
    name=voices
    name_stats "$1"
    spkv train-jfa --where "$where" --eigenvoices "$kernel_eigenvoices" "$1/ubm.h5" "$jfa_stats" "$1/$name.h5"
  fi
  enrol_all "$1" "$name"
  for kernel in linear cosine gaussian polynomial; do
    score_enrolled "$1/$name" "$1/$name" "$raw/direct_$kernel.h5" score-kernel --kernel "$kernel"
    score_svms "$1/$name" "$kernel" "$raw/svm_$kernel.h5"
    for system in "direct_$kernel" "svm_$kernel"; do
      spkv normalize --method zt "$raw/$system.h5" "$1/kernels/${system}_zt.h5"
    done
  done
}

# symmetric_scoring_tables KEY DIR: Tables 1 to 4 and figures 2 and 3. KEY has the conditions tel and tel_mic.
symmetric_scoring_tables() {
  helper "$recipes/tables/symmetric_scoring.py" "$(head -n 1 "$exp/about.txt")" "$1" "$2" "$exp/scores"
}
