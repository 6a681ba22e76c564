#!/bin/sh
# Installs the bundle that this script is in, or goes back to the release before. It needs no network.
set -eu
umask 022

usage() {
    cat <<USAGE
Usage: install.sh [--rollback] [--python PATH] [--root FOLDER]
  --rollback     go back to the release that ran before; a second time, go forward again
  --python PATH  the interpreter to run on, if it is not in /usr/bin or /usr/local/bin
  --root FOLDER  install under this folder instead of /, and leave the running system alone
USAGE
}

fail() {
    printf 'Error: %s\n' "$*" >&2
    exit 2
}

stated() {
    sed -n "s/^$1=//p" "$bundle/RELEASE"
}

# A rename, so that a power cut leaves the old link or the new one.
point() {
    ln -sfn "$2" "$home/$1.new"
    mv -T "$home/$1.new" "$home/$1"
}

under_systemd() {
    [ -z "$root" ] && [ -d /run/systemd/system ]
}

check_bundle() {
    [ -f "$bundle/SHA256SUMS" ] || fail "$bundle is not an unpacked bundle; did you mean --rollback?"
    (cd "$bundle" && sha256sum --check --quiet --strict SHA256SUMS >&2) ||
        fail "the bundle is damaged; copy the archive again. Nothing was changed."
}

check_computer() {
    [ "$(uname -m)" = "$(stated arch)" ] ||
        fail "this bundle is for $(stated arch), and this computer is $(uname -m); build one with --arch $(uname -m)"
    wanted=$(stated python)
    [ -n "$python" ] || python=$(PATH=/usr/bin:/usr/local/bin command -v "python$wanted") ||
        fail "this bundle needs Python $wanted; give its path with --python, or build a bundle for the Python that is here"
    found=$("$python" -I -c 'import sys; print("%d.%d" % sys.version_info[:2])') || fail "$python does not run"
    [ "$found" = "$wanted" ] || fail "this bundle needs Python $wanted, and $python is $found"
}

# A virtual environment cannot be moved, so it is built in its place, and RELEASE, written last, marks it as whole.
unpack() {
    rm -rf "$1"
    "$python" -I -m venv --without-pip "$1" &&
        "$1/bin/python" -I "$(printf %s "$bundle"/pip/pip-*.whl)/pip" --isolated --quiet install \
            --no-index --no-cache-dir --require-hashes \
            --find-links "$bundle/wheels" --requirement "$bundle/requirements.txt" &&
        "$1/bin/emsd" --version >/dev/null &&
        cp -R "$bundle/systemd" "$bundle/docs" "$bundle/sbom.cdx.json" "$bundle/install.sh" "$1" &&
        sync -f "$1" &&
        cp "$bundle/RELEASE" "$1"
}

accepts_configuration() {
    [ ! -e "$config" ] || "$home/$1/bin/emsd" check --config "$config" >/dev/null
}

switch_to() {
    install -D -m 644 "$home/$1/systemd/emsd.service" "$unit.new"
    install -D -m 644 "$home/$1/systemd/emsd.sysusers" "$root/etc/sysusers.d/emsd.conf"
    if under_systemd; then systemd-sysusers /etc/sysusers.d/emsd.conf; fi
    point current "$1"
    mv -T "$unit.new" "$unit"
    sync -f "$home" "$unit"
    if under_systemd; then systemctl daemon-reload; fi
}

# The unit is of Type=notify, so a restart succeeds only when the new daemon has said that it is ready.
activate() {
    before=$(readlink "$home/current" || true)
    older=$(readlink "$home/previous" || true)
    if [ -n "$before" ] && [ "$before" != "$1" ]; then
        if [ -e "$config" ]; then cp -p "$config" "$home/$before/emsd.yaml"; fi
        point previous "$before"
    fi
    switch_to "$1"
    if under_systemd && ! systemctl try-restart emsd; then
        switch_to "${before:-$1}"
        if [ -n "$older" ]; then point previous "$older"; else rm -f "$home/previous"; fi
        systemctl restart emsd || true
        fail "${1#*/} did not start, so ${before#*/} is back in place; see journalctl -u emsd"
    fi
    echo "emsd ${1#*/} is now $home/current"
}

prune() {
    for folder in "$home"/releases/*; do
        case "releases/${folder##*/}" in
        "$(readlink "$home/current")" | "$(readlink "$home/previous")") ;;
        *) rm -rf "$folder" ;;
        esac
    done
}

lock() {
    mkdir -p "$home/releases" "${config%/*}" 2>/dev/null && [ -w "$home" ] || fail "cannot write to $home; run this as root"
    exec 9>"$home/.lock"
    flock -n 9 || fail "another installation is under way in $home"
}

update() {
    check_bundle
    check_computer
    lock
    release=releases/$(stated release)
    if ! cmp -s "$bundle/RELEASE" "$home/$release/RELEASE" && ! unpack "$home/$release"; then
        rm -rf "${home:?}/$release"
        fail "could not install; it needs glibc $(stated glibc) or later and 1 GB free in $home. Nothing was changed."
    fi
    accepts_configuration "$release" || fail "the new release refuses $config, so it was not put to use"
    activate "$release"
    prune
    if [ -L "$home/previous" ]; then
        echo "To go back: $home/current/install.sh --rollback${root:+ --root $root}"
    else
        echo "Next: write $config, then run: systemctl enable --now emsd"
    fi
}

rollback() {
    [ -L "$home/previous" ] || fail "there is no earlier release in $home"
    lock
    release=$(readlink "$home/previous")
    if ! accepts_configuration "$release"; then
        copy=$home/$release/emsd.yaml
        if [ -e "$copy" ]; then echo "The configuration as it was when that release was replaced: $copy" >&2; fi
        fail "${release#*/} refuses $config. Nothing was changed."
    fi
    activate "$release"
}

action=update root= python=
while [ $# -gt 0 ]; do
    case $1 in
    --rollback) action=rollback ;;
    --python) [ -n "${2:-}" ] || fail "--python needs a path"; python=$2; shift ;;
    --root) [ -n "${2:-}" ] || fail "--root needs a folder"; root=$(realpath -m -- "$2"); shift ;;
    -h | --help) usage; exit ;;
    *) usage >&2; fail "unknown option $1" ;;
    esac
    shift
done

root=${root%/}
bundle=$(dirname "$(realpath -- "$0")")
home=$root/opt/emsd
config=$root/etc/emsd/emsd.yaml
unit=$root/etc/systemd/system/emsd.service
$action
