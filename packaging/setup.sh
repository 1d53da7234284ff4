# shellcheck shell=bash
# Shared by ./quickstart, ./runtests and .ci/run.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=packaging/packages.sh
source "$source_dir/packaging/packages.sh"

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt. If the build fails, install its equivalents of:"
        printf '  %s\n' "$@"
        return
    fi

    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "Packages are missing, and there is no sudo. As root: apt-get install ${missing[*]}" >&2
        return 1
    fi
    echo "Installing with apt-get: ${missing[*]}"
    # A broken source of some other software need not stop us.
    as_root apt-get -qq update || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >/dev/null
    # Debian starts these, open to every host. The tests start their own, on loopback.
    for package in prometheus docker-registry; do
        if [[ " ${missing[*]} " == *" $package "* ]] && command -v systemctl >/dev/null; then
            as_root systemctl --quiet disable --now "$package" || true
        fi
    done
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local folder=$source_dir/$1 generator=()
    echo "Building in $folder"
    shift
    if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        generator=(-G Ninja)
    fi
    cmake -S "$source_dir" -B "$folder" "${generator[@]}" "$@" >/dev/null
    NINJA_STATUS='[%f/%t] ' cmake --build "$folder" --parallel "$(nproc)" | show_progress
}

# One line that is rewritten on a terminal, and nothing in a log; the compiler's messages in both.
show_progress() {
    local line
    while IFS= read -r line; do
        if [[ ! $line =~ ^(\[[0-9\ /%]+\]|ninja:\ no\ work) ]]; then
            printf '%s\n' "$line"
        elif [[ -t 1 ]]; then
            printf '%s\r' "${BASH_REMATCH[1]}"
        fi
    done
    [[ ! -t 1 ]] || printf '%20s\r' ''
}

# download_packages FOLDER SUITE ARCHITECTURE PACKAGE...
# Puts them and all that they depend on into FOLDER/archives. The system's packages stay as they are.
download_packages() {
    local work=$1 suite=$2 architecture=$3 mirror
    chmod a+rx "$work" # apt downloads as a user of its own
    mkdir -p "$work/lists/partial" "$work/archives/partial"
    touch "$work/status"

    # shellcheck disable=SC2016 # a field of apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    # Ubuntu has Debian's keys in a package, but its apt does not use them by itself.
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:-http://deb.debian.org/debian} $suite main" >"$work/sources.list"
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o Dir::State::status="$work/status"
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
        -o Acquire::Languages=none)
    "${apt[@]}" update && "${apt[@]}" install --download-only --no-install-recommends "${@:4}"
}
