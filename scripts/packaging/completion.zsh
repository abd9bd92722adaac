#compdef switchyard
compset -P '--*='
compadd -- ${(f)"$(switchyard complete --line "${words[1,CURRENT]}")"} || _files
