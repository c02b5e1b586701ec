function __rolltop_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l offers (rolltop completion --for $words[2..] "$typed" 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path "$typed"
    end
end
complete -c rolltop -f -k -a '(__rolltop_offers)'
