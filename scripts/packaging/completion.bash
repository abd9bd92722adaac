# shellcheck shell=bash
_switchyard() { mapfile -t COMPREPLY < <(switchyard complete --line "${COMP_LINE:0:COMP_POINT}"); }
complete -o default -F _switchyard switchyard
