# Completion for batchyard. In ~/.bashrc:  source <(batchyard completion bash)

_batchyard() {
    local line=${COMP_LINE:0:COMP_POINT} candidate _
    # Bash also breaks words at the colons and @ of a context's name, and replaces the last piece.
    local word=${line##*[[:space:]]}
    [[ $word == -*=* ]] && word=${word#*=}
    local kept=${word%"$2"}

    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        [[ -n $candidate ]] || continue
        printf -v candidate %q "${candidate#"$kept"}"
        COMPREPLY+=("$candidate")
    done < <(_BATCHYARD_COMPLETE=complete_fish _TYPER_COMPLETE_FISH_ACTION=get-args \
        _TYPER_COMPLETE_ARGS=$line batchyard 2>/dev/null)
}

complete -o default -F _batchyard batchyard
