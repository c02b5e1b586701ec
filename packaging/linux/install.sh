#!/bin/sh
# Adds this copy of Rolltop to your applications and to ~/.local/bin, or with --remove takes it out again.
# The folder stays where it is, and your sessions and settings are never touched.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
program=$HOME/.local/bin/rolltop
entry=$data/applications/rolltop.desktop
icon=$data/icons/hicolor/scalable/apps/rolltop.svg

if [ "${1:-}" = --remove ]; then
    rm -f "$program" "$entry" "$icon"
    exit
fi
mkdir -p "${program%/*}" "${entry%/*}" "${icon%/*}"
ln -sf "$here/rolltop" "$program"
cp "$here/rolltop.svg" "$icon"
while IFS= read -r line; do
    case $line in
        Exec=rolltop*) printf 'Exec="%s"%s\n' "$program" "${line#Exec=rolltop}" ;;
        *) printf '%s\n' "$line" ;;
    esac
done <"$here/rolltop.desktop" >"$entry"
echo "Rolltop is in your applications, and at $program."
