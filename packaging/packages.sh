# shellcheck shell=bash disable=SC2034
# What ckscope needs, by the names that Debian 12 gives it.

build_packages=(
    gcc g++ libc6-dev cmake ninja-build pkgconf debian-archive-keyring
    libglib2.0-dev libjansson-dev libdw-dev libunwind-dev libxxhash-dev node-d3
    liblttng-ust-dev liblttng-ctl-dev lttng-tools libbabeltrace2-dev libmicrohttpd-dev
    libprotobuf-c-dev protobuf-c-compiler libcurl4-openssl-dev libzstd-dev libssl-dev
)

test_packages=(
    clang libcmocka-dev python3-pytest babeltrace2 procps util-linux e2fsprogs man-db bash-completion
    libxml2-utils chromium chromium-driver python3-selenium poppler-utils
    prometheus python3-yaml curl
    python3-pytest-xdist iproute2 patchelf python3-uvloop python3-zmq runc
    docker-registry skopeo openssl
)

# For the .deb, the bundle and their checks.
release_packages=(git dpkg-dev file patchelf babeltrace2)

# To build for AArch64 on another processor, and run the result.
cross_packages=(g++-aarch64-linux-gnu qemu-user)

lint_packages=(git clang-format clang-tidy shellcheck black flake8 mypy eslint)
