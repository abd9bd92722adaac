complete -c switchyard -a '(switchyard complete --line (commandline -cp))'
