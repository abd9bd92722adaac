#compdef switchyard
compadd -- ${(f)"$(switchyard complete --line "${words[1,CURRENT]}")"} || _files
