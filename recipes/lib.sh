# shellcheck shell=bash disable=SC2034
# What every recipe shares: options, stages, logs, and the final evaluation.
#
# A recipe sources this file, declares its own options with `option`, and calls `begin NAME "$@"`.
# The comment at the top of the recipe is its --help.

set -euo pipefail

recipes=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
conf=$(dirname -- "$recipes")/conf
# The Python that has spkv: that of `spkv recipe`, else the checkout's, else the one on the PATH.
python=${SPKV_PYTHON:-$(dirname -- "$recipes")/.venv/bin/python}
[[ -x $python ]] || python=python3

option_names=" "
option_help=""
presets=()      # TOML files of the recipe; a user's --config comes after them and wins
user_configs=()

die() {
  echo "Error: $1" >&2
  exit "${2:-1}"
}

# option NAME DEFAULT HELP: `--some-name VALUE` sets $some_name. With a default of `false` it takes no value.
option() {
  printf -v "${1//-/_}" %s "$2"
  option_names+="$1 "
  local default=${2#false}
  option_help+=$(printf '\n  --%-14s %s' "$1" "$3${default:+ [default: $default]}")
}

usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  printf '\nOptions:%s\n' "$option_help"
}

parse_options() {
  local name variable
  while (($#)); do
    [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
    [[ $1 == -h || $1 == --help ]] && usage && exit 0
    name=${1#--} variable=${name//-/_}
    [[ $1 == --* && $option_names == *" $name "* ]] || die "No such option: $1. See --help." 2
    shift
    if [[ ${!variable} == false || ${!variable} == true ]]; then
      printf -v "$variable" true
      continue
    fi
    (($#)) || die "--$name needs a value." 2
    printf -v "$variable" %s "$1"
    [[ $name != config ]] || user_configs+=("$1")
    shift
  done
}

# begin NAME ARGUMENTS...: read the command line and claim the experiment's folder.
begin() {
  local name=$1 each
  shift
  option exp "exp/${name//\//_}" "Folder for everything that the recipe makes."
  option stage 0 "First stage to run."
  option stop-stage 100 "Last stage to run."
  option jobs "" "Local workers. By default one for each core."
  option cluster "" "TOML file of a cluster to run the parallel stages on."
  option config "" "TOML settings on top of the recipe's own. May be repeated."
  parse_options "$@"
  # shellcheck disable=SC2154 # `option` sets these
  [[ $stage$stop_stage${jobs:-1} =~ ^[0-9]+$ ]] || die "--stage, --stop-stage and --jobs take whole numbers." 2
  for each in ${user_configs[@]+"${user_configs[@]}"} ${cluster:+"$cluster"}; do
    [[ -f $each ]] || die "$each: no such file."
  done
  "$python" -P -c 'import spkv' 2>/dev/null || die "spkv is not installed for $python. Run: make install"
  [[ -z $jobs ]] || export SPKV_JOBS=$jobs
  [[ -z $cluster ]] || export SPKV_CLUSTER=$cluster
  if declare -F check_options >/dev/null; then check_options; fi

  [[ $exp == /* ]] || exp=$PWD/$exp
  # Scripts in one recipe's folder make different experiments, so each has its own name.
  if [[ -f $exp/.recipe && $(<"$exp/.recipe") != "$name" ]]; then
    die "$exp belongs to the recipe '$(<"$exp/.recipe")'. Choose another --exp."
  fi
  mkdir -p "$exp/log"
  echo "$name" >"$exp/.recipe"
  scores=$exp/scores
  # In a container with no home folder, every command would compile its kernels again.
  [[ -w ${HOME:-} ]] || export NUMBA_CACHE_DIR=${NUMBA_CACHE_DIR:-$exp/.kernels}
}

# stage N TITLE: succeeds if stage N is to run, and starts its log.
stage() {
  ((10#$stage <= $1 && $1 <= 10#$stop_stage)) || return 1
  export SPKV_LOG=$exp/log/stage$1.log
  printf '\n== Stage %d: %s\n' "$1" "$2" | tee "$SPKV_LOG" >&2
}

# spkv COMMAND ...: the command with the recipe's presets and the user's settings.
spkv() {
  local file settings=() status=0
  for file in ${presets[@]+"${presets[@]}"} ${user_configs[@]+"${user_configs[@]}"}; do
    settings+=(--config "$file")
  done
  [[ -z ${SPKV_LOG:-} ]] || echo "$ spkv $(printf '%q ' "$@")" >>"$SPKV_LOG"
  "$python" -P -m spkv "$1" ${settings[@]+"${settings[@]}"} "${@:2}" || status=$?
  ((status != 137)) || die "spkv $1 was killed, most likely for memory. Rerun with fewer --jobs to resume."
  ((status == 0)) || exit "$status"
}

# helper SCRIPT ...: one of a recipe's own Python scripts.
helper() {
  OPENBLAS_NUM_THREADS=1 "$python" "$@"
}

# is_current OUTPUT INPUT...: whether OUTPUT is newer than the inputs, the recipe and its settings.
is_current() {
  local input
  for input in "${@:2}" "$0" ${presets[@]+"${presets[@]}"} ${user_configs[@]+"${user_configs[@]}"}; do
    [[ $1 -nt $input ]] || return 1
  done
}

# about TITLE SENTENCE...: what a reader of the results must know. It heads the table and the report.
about() {
  [[ -f $exp/about.txt && $(<"$exp/about.txt") == "$(printf '%s\n' "$@")" ]] || printf '%s\n' "$@" >"$exp/about.txt"
}

# normalize_all RAW METHOD...: next to x.h5, write x_METHOD.h5 for each method.
normalize_all() {
  local method
  for method in "${@:2}"; do
    spkv normalize --method "$method" "$1" "${1%.h5}_$method.h5"
  done
}

# pool_systems OUTPUT FOLDER...: join the folders' score archives of the same name, such as each gender's.
pool_systems() {
  local system folder parts
  for system in "$2"/*.h5; do
    parts=()
    for folder in "${@:2}"; do parts+=("$folder/${system##*/}"); done
    spkv pool-scores "${parts[@]}" "$1/${system##*/}"
  done
}

# evaluate KEY [eval-det options]: the table, results.json, the DET plot and the report of $exp/scores.
evaluate() {
  local key=$1 systems=("$exp"/scores/*.h5)
  shift
  cmp -s "$key" "$exp/key" || cp "$key" "$exp/key"
  if [[ ! -f $exp/results.json || ! -f $exp/det.png || ! -f $exp/results.txt ]] ||
    ! is_current "$exp/report.html" "$exp/key" "$exp/about.txt" "$exp/scores" "${systems[@]}"; then
    spkv eval-det --bootstrap 1000 --json-file "$exp/results.json" --plot "$exp/det.png" --plot "$exp/det.pdf" \
      "$@" "$exp/key" "${systems[@]}" >"$exp/results.tmp"
    mv "$exp/results.tmp" "$exp/results.txt"
    spkv report "$exp" "$exp/report.html"
  fi
  printf '\n%s\n\n%s\n\nPlots and report: %s\n' "$(<"$exp/about.txt")" "$(<"$exp/results.txt")" "$exp/report.html"
}
