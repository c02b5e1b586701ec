#!/bin/sh
# Adds this copy of Rolltop to your applications and to ~/.local/bin, or with --remove takes it out again.
# The folder stays where it is, and your sessions and settings are never touched.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
program=$HOME/.local/bin/rolltop
entry=$data/applications/rolltop.desktop
icon=$data/icons/hicolor/scalable/apps/rolltop.svg

fail() {
    echo "$2" >&2
    exit "$1"
}

case $* in
    "") ;;
    --remove)
        [ ! "$program" -ef "$here/rolltop" ] || rm "$program"
        rm -f "$entry" "$icon"
        echo "Rolltop is out of your applications. You can delete $here."
        exit
        ;;
    *) fail 2 "usage: install.sh [--remove]" ;;
esac
if [ -e "$program" ] && [ ! -L "$program" ]; then
    fail 1 "$program is there already, perhaps from pip. Remove it, and run this again."
fi
mkdir -p "${program%/*}" "${entry%/*}" "${icon%/*}"
ln -sf "$here/rolltop" "$program"
cp "$here/rolltop.svg" "$icon"
quoted=$(printf %s "$program" | sed 's/["`$]/\\\\&/g; s/%/%%/g')
while IFS= read -r line; do
    case $line in
        Exec=rolltop*) printf 'Exec="%s"%s\n' "$quoted" "${line#Exec=rolltop}" ;;
        *) printf '%s\n' "$line" ;;
    esac
done <"$here/rolltop.desktop" >"$entry"
echo "Rolltop is in your applications, and at $program."
case :$PATH: in
    *:"${program%/*}":*) ;;
    *) echo "To type just rolltop, add ${program%/*} to your PATH." ;;
esac
command -v bwrap >/dev/null || echo "Install bubblewrap too: without its sandbox, each command needs your approval."
