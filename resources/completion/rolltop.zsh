_rolltop() {
    local -a offers
    offers=(${(f)"$(rolltop completion --for "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    offers=("${(@)offers%$'\t'}")
    offers=("${(@)offers/$'\t'/:}")
    _describe -V rolltop offers || _files
}
compdef _rolltop rolltop
