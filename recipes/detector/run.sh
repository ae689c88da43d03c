#!/usr/bin/env bash
# Train the speech detector again, from folders of clean speech and of sounds that hold no speech.
# It needs `pip install torch mido` and, for its own music, fluidsynth with a sound font.
# EXP/speech_detector.npz takes the place of the file of that name in spkv/system/.

speech="" # A folder with one subfolder for each corpus of clean speech.
sounds="" # A folder with one subfolder for each collection of noises or music.
sound_fonts="" # A folder of General MIDI sound fonts, each of which plays random music. By default there is none.
init="" # Weights to start from, such as those that ship with spkv.
minutes=40 # Of music from each sound font.
updates=7000 # Of the weights. Each takes about a quarter of a second of CPU time.
batch=128 # Mixtures in an update.
seed=0 # Seed of the music, the mixtures and the weights.
exp=exp/detector # Folder for everything that the recipe makes.
# shellcheck source=../lib.sh
source "$(dirname -- "$0")/../lib.sh"
[[ -n $speech && -n $sounds ]] || die "Give the folders as --speech DIR and --sounds DIR. See --help." 2
for folder in "$speech" "$sounds" ${sound_fonts:+"$sound_fonts"}; do
  [[ -d $folder ]] || die "$folder: no such folder."
done
[[ -z $init || -f $init ]] || die "$init: no such file."
[[ -z $sound_fonts ]] || type fluidsynth >/dev/null 2>&1 || die "--sound-fonts needs the program fluidsynth."

begin detector "$exp"

if stage 0 "Play random music"; then
  rm -rf "$exp/music"
  fonts=0
  for font in ${sound_fonts:+"$sound_fonts"/*.sf[23]}; do
    [[ -f $font ]] || die "$sound_fonts holds no .sf2 or .sf3 file."
    mkdir -p "$exp/music"
    helper "$recipes/detector/local/compose.py" "$minutes" $((seed + fonts)) "$exp/music/$fonts.mid"
    fluidsynth -niq -r 16000 -g 0.4 -F "$exp/music/$fonts.wav" "$font" "$exp/music/$fonts.mid" 2>"$exp/log/fluidsynth.txt"
    fonts=$((fonts + 1))
  done
fi

if stage 1 "Train on fresh mixtures"; then
  [[ -d $exp/music ]] && music=$exp/music || music=""
  helper "$recipes/detector/local/train.py" --updates "$updates" --batch "$batch" --seed "$seed" \
    ${music:+--music "$music"} ${init:+--init "$init"} "$speech" "$sounds" "$exp/speech_detector.npz"
fi
