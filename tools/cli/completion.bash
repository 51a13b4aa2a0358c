# shellcheck shell=bash
# Completion of j2k-cli for bash, and for zsh after `bashcompinit`. The words come from its --help.
_j2k_cli() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words
  if ((COMP_CWORD == 1)); then
    words="--help --version $("${COMP_WORDS[0]}" --help | sed -nE '/^(Subc|SUBC)/,$s/^ {2}([a-z]+) .*/\1/p')"
  else
    local help
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $current == -* ]]; then
      words=$(sed -nE 's/^ {1,12}(-[a-z], *)?(--[a-z0-9-]+).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
      words=$(sed -nE "s/^ +$previous ([^ ]+\|[^ ]+).*/\1/p" <<<"$help" | tr '|' ' ')
    fi
  fi
  # With no words, the shell offers file names.
  # shellcheck disable=SC2207  # The words have no spaces, and zsh has no mapfile.
  COMPREPLY=($(compgen -W "${words:-}" -- "$current"))
}
complete -o default -F _j2k_cli j2k-cli
