#compdef batchyard
# Completion for batchyard. In ~/.zshrc, after compinit:  source <(batchyard completion zsh)

_batchyard() {
    local -a candidates
    candidates=(${(f)"$(_BATCHYARD_COMPLETE=complete_fish _TYPER_COMPLETE_FISH_ACTION=get-args \
        _TYPER_COMPLETE_ARGS="${words[1,CURRENT]}" batchyard 2>/dev/null)"})
    compset -P 1 '-*='
    # _describe takes VALUE:HELP, and the name of a context may hold colons.
    candidates=("${(@)${(@)candidates//:/\\:}/$'\t'/:}")
    _describe batchyard candidates || _files
}

if [[ $funcstack[1] == _batchyard ]]; then _batchyard; else compdef _batchyard batchyard; fi
