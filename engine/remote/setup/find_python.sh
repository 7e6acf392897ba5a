# Finds a Python on the server, and has it run the program that follows on standard input.
# The client sets: mark, folder (within HOME), chosen, hermes_home, and the minor versions oldest and newest.
folder="$HOME/$folder"
case $hermes_home in "~"/*) hermes_home="$HOME/${hermes_home#??}" ;; esac
case $chosen in "~"/*) chosen="$HOME/${chosen#??}" ;; esac
: "${hermes_home:=${HERMES_HOME:-$HOME/.hermes}}"
PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin:$hermes_home/bin:/usr/local/bin:/opt/homebrew/bin"
best= best_distance=99 unfit=

tell() { printf '\n%s%s %s\n' "$mark" "$1" "$2"; }

# Prints by how many versions it is newer than the newest that Clew names, or else what is wrong with it.
probe="
import sys
name = 'Python %d.%d' % sys.version_info[:2]
if sys.version_info < (3, $oldest):
    sys.exit(name + ' is too old.')
try:
    import fcntl, sqlite3, ssl, venv, zlib
except ImportError as error:
    sys.exit('%s lacks its module %s.' % (name, error.name))
print(max(0, sys.version_info[1] - $newest))
"

# -B and -S leave the environment of Hermes' Python untouched.
consider() {
    [ "$best_distance" -gt 0 ] && command -v "$1" >/dev/null || return 0
    answer=$("$1" -E -B -S -c "$probe" </dev/null 2>&1 | tail -n 1)
    case $answer in
        [0-9]) [ "$answer" -lt "$best_distance" ] && best=$1 best_distance=$answer ;;
        "Python "*) case $unfit in *"$answer"*) ;; *) unfit="$unfit $answer" ;; esac ;;
    esac
}

consider_usual() {
    consider python3
    minor=$oldest
    while [ "$minor" -le $((newest + 3)) ]; do
        consider "python3.$minor"
        minor=$((minor + 1))
    done
    consider python
    for python in "$folder"/pythons/*/bin/python3 "$HOME"/.local/share/uv/python/*/bin/python3 \
        "$HOME"/.pyenv/versions/*/bin/python3; do
        consider "$python"
    done
}

consider_hermes() {
    consider "${CLEW_HERMES_PYTHON:-}"
    for source in "$hermes_home/hermes-agent" /usr/local/lib/hermes-agent /opt/hermes; do
        consider "$source/venv/bin/python"
        consider "$source/.venv/bin/python"
    done
    for launcher in "$hermes_home/hermes-agent/.hermes/bin/hermes" "$(command -v hermes)"; do
        [ -z "$best" ] && [ -x "$launcher" ] || continue
        consider "$(dirname "$(readlink -f "$launcher")")/python"
        consider "$(sed -n '1s|^#! *\(/.*python[0-9.]*\)$|\1|p' "$launcher")"
        [ -z "$best" ] || continue
        consider "$("$launcher" --print-runtime-command </dev/null 2>/dev/null | sed -n 's/^\[ *"\([^"]*\)".*/\1/p')"
    done
}

tell step "Looking for Python"
if [ -n "$chosen" ]; then
    consider "$chosen"
else
    # The one that the libraries there were installed for comes first.
    consider "$(cat "$folder/python" 2>/dev/null)"
    [ -n "$best" ] || { consider_usual; consider_hermes; }
    if [ -z "$best" ] && command -v uv >/dev/null; then
        tell step "Fetching Python 3.$newest with uv"
        said=$(UV_PYTHON_INSTALL_DIR="$folder/pythons" UV_PYTHON_INSTALL_BIN=0 \
            uv python install "3.$newest" </dev/null 2>&1) ||
            unfit="$unfit uv could not fetch one: $(printf %s "$said" | tail -n 2 | tr '\n' ' ')"
        consider_usual
    fi
fi
if [ -z "$best" ]; then
    tell no_python "$unfit"
    exit 1
fi
exec "$best" -I -B -S -X utf8 -c 'import sys; exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))'
