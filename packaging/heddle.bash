# shellcheck shell=bash
# `heddle __complete` lists what may follow some words. Where it lists nothing, files are offered.
_heddle() {
  mapfile -t COMPREPLY < <(compgen -W "$(heddle __complete "${COMP_WORDS[@]:1:COMP_CWORD}")" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _heddle heddle
