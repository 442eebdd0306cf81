#compdef heddle
compadd -- ${(f)"$(heddle __complete "${(@)words[2,CURRENT]}")"} || _files
