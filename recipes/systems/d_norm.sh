# shellcheck shell=bash disable=SC2154
# The experiments of the D-norm paper: a world model for each gender and handset. A model's is chosen by the
# labels of its enrolment. They take the variables of gmm_ubm.sh, whose archives hold every cell, and also
#
#   cells   GENDER_HANDSET of each world model
#   norms   the normalisations to compare

: "${cells:=f_electret f_carbon m_electret m_carbon}" "${norms:=d z t dt hz ht}"

# in_cell CELL COMMAND ...: the command on that cell's utterances or models
in_cell() {
  spkv "$2" --where "gender=${1%%_*}" --where "handset=${1#*_}" "${@:3}"
}

# train_worlds: $exp/models/CELL/ubm.h5
train_worlds() {
  local cell
  for cell in $cells; do
    in_cell "$cell" train-ubm "$ubm_feats" "$exp/models/$cell/ubm.h5"
  done
}

# compare_normalizations: $scores/llr.h5 and $scores/llr_NORM.h5, with the cells pooled
compare_normalizations() {
  local cell dir side norm distances folders=()
  for cell in $cells; do
    dir=$exp/models/$cell folders+=("$exp/models/$cell/scores")
    in_cell "$cell" map-adapt --enroll "$enroll" "$dir/ubm.h5" "$enroll_feats" "$dir/models.h5"
    # The T cohort has every handset, or T-norm would be HT-norm.
    spkv map-adapt --where "gender=${cell%%_*}" "$dir/ubm.h5" "$t_feats" "$dir/cohort.h5"
    in_cell "$cell" score-llr --z-cohort "$z_feats" --t-cohort "$dir/cohort.h5" \
      "$dir/ubm.h5" "$dir/models.h5" "$test_feats" "$trials" "$dir/scores/llr.h5"
    for side in models cohort; do
      spkv kl-mc "$dir/ubm.h5" "$dir/$side.h5" "$dir/${side}_kl.h5"
    done
    for norm in $norms; do
      distances=()
      [[ $norm != d* ]] || distances=(--kl "$dir/models_kl.h5")
      [[ $norm != dt ]] || distances+=(--kl "$dir/cohort_kl.h5")
      spkv normalize --method "$norm" ${distances[@]+"${distances[@]}"} "$dir/scores/llr.h5" "$dir/scores/llr_$norm.h5"
    done
  done
  pool_systems "$scores" "${folders[@]}"
}

# d_norm_figures KEY DIR [CELL]: figures 1 to 4 for one cell (default: f_electret), and the tables of all
d_norm_figures() {
  # shellcheck disable=SC2086 # one argument for each cell
  helper "$recipes/tables/d_norm.py" "$(head -n 1 "$exp/about.txt")" "$1" "$2" "$scores" "$exp/models" \
    "${3:-f_electret}" $cells
}
