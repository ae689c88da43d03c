# shellcheck shell=bash disable=SC2154
# The options and the data stage that the LibriSpeech scripts share.

option corpus "" "The LibriSpeech folder, in FLAC or Opus. By default it is downloaded (7 GB)."
option mirror https://www.openslr.org/resources/12 "Where to download from."
option dev false "Evaluate on speakers held out of the background, to choose settings. test-clean is not read."

check_options() {
  [[ -z $corpus || -d $corpus ]] || die "$corpus: no such folder."
}

# prepare_librispeech [prepare.py options]: the data directories and lists under $exp/data
prepare_librispeech() {
  if [[ -z $corpus ]]; then
    corpus=$exp/download/LibriSpeech
    helper "$recipes/librispeech/local/download.py" "$mirror" "$exp/download"
  fi
  if $dev; then set -- --dev "$@"; fi
  helper "$recipes/librispeech/local/prepare.py" "$@" "$corpus" "$exp/data"
}
