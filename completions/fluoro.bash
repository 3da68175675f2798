# shellcheck shell=bash
# Completes fluoro by asking it; src/cli/complete.h describes the answers.

_fluoro() {
	local -a words=() starts=() answer
	local current=$2 line=${COMP_LINE:0:COMP_POINT} i blanks
	# Bash also splits at = and :, as in --format=json and ns::name. Join those again.
	for ((i = 0; i <= COMP_CWORD; i++)); do
		blanks=${line%%[![:space:]]*}
		line=${line:${#blanks}}
		if [[ $blanks || $i == 0 ]]; then
			words+=("")
			starts+=("$i")
		fi
		words[-1]+=${line:0:${#COMP_WORDS[i]}}
		line=${line:${#COMP_WORDS[i]}}
	done
	mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)

	COMPREPLY=()
	case ${answer[0]-} in
	words)
		answer=("${answer[@]:1}")
		mapfile -t COMPREPLY < <(compgen -W "${answer[*]%%:*}" -- "$current")
		;;
	pids)
		mapfile -t COMPREPLY < <(cd /proc && compgen -W "$(echo [0-9]*)" -- "$current")
		;;
	files) compopt -o default ;;
	program*)
		local program=${answer[0]#* }
		if declare -F _command_offset >/dev/null; then # from bash-completion
			_command_offset "${starts[program]}"
		elif ((program == ${#words[@]} - 1)); then
			compopt -o filenames
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		else
			compopt -o default
		fi
		;;
	esac
}

complete -F _fluoro fluoro
