function __switchyard_words
    switchyard complete --line (commandline -cp)
end
# Files are offered only where the program has no word.
complete -c switchyard -f -n '__switchyard_words | string length -q' -a '(__switchyard_words)'
