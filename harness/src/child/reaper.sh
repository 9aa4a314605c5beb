# Keeps a list from the lines "+ number group" and "- number" until its input ends, which is when
# the test process has died, and then ends the groups on it with all their descendants.
# $0 starts the name of the variable that marks those.

trap '' HUP INT TERM
live=' '
while read -r change number group; do
    case "$change$live" in
        end*) break ;;
        +*) live="$live$number:$group " ;;
        -*" $number:"*) after=${live#* $number:}; live="${live%% $number:*} ${after#* }" ;;
    esac
done
[ "$live" = ' ' ] && exit
for entry in $live; do groups="$groups ${entry#*:}"; done

# having FILE PATTERN VALUE...: the processes whose FILE matches PATTERN with any VALUE for its %s.
having() {
    file=$1 pattern=$2
    shift 2
    for path in $(command -p grep -lsz "$(printf "$pattern\n" "$@")" /proc/[0-9]*/"$file"); do
        path=${path#/proc/}
        printf '%s ' "${path%/*}"
    done
}

# stop SIGNAL: each process gets it once, since many take a second SIGTERM as an order to skip cleanup.
stop() {
    signal=$1
    members=$(having stat ') . [0-9]* %s [^)]*$' $groups)
    generation="$members $strays $(having environ '^%s' "$0")"
    while set -- $generation; [ $# != 0 ]; do
        for pid; do
            case " $members $strays " in
                *" $pid "*) ;;
                *) strays="$strays $pid" ;;
            esac
        done
        generation=$(having stat ') . %s [^)]*$' "$@")
    done
    for group in $groups; do kill -s $signal -- "-$group"; done
    for pid in $strays; do kill -s $signal "$pid"; done
}

stop TERM
command -p sleep 1
# Until no stray is found, since one may fork as it is killed.
for _ in 1 2 3 4 5 6 7 8 9 10; do
    stop KILL
    [ "$strays" ] || break
    strays=
done
