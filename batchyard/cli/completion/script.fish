# Completion for batchyard. In ~/.config/fish/config.fish:  batchyard completion fish | source

function __batchyard_complete
    set -l line (commandline --current-process --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^-[^=]*=' "$word")
    set -l candidates (_BATCHYARD_COMPLETE=complete_fish _TYPER_COMPLETE_FISH_ACTION=get-args \
        _TYPER_COMPLETE_ARGS="$line" batchyard 2>/dev/null | string match --invert '')
    if set -q candidates[1]
        printf '%s\n' "$flag"$candidates
    else
        __fish_complete_path "$word"
    end
end

complete --command batchyard --erase
complete --command batchyard --no-files --arguments '(__batchyard_complete)'
