# shellcheck shell=bash
# Shared by the other scripts: installs Debian packages that are missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
preset=release
build=$root/build

# use_preset NAME: builds with another preset of CMakePresets.json from here on.
use_preset() {
  preset=$1
  build=$root/build/$1
}

packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache pkgconf liburing-dev libmimalloc-dev libxxhash-dev \
        libfmt-dev libspdlog-dev libcli11-dev libboost-dev nlohmann-json3-dev libssl-dev \
        zlib1g-dev libbrotli-dev libdpdk-dev libsimdjson-dev libsqlite3-dev libargon2-dev \
        libtomlplusplus-dev libre2-dev libyaml-cpp-dev libsystemd-dev libcurl4-openssl-dev
      ;;
    gtest) echo libgtest-dev libgmock-dev libbenchmark-dev ;;
    dev) echo clang mold "$(packages_of gtest)" ;;
    sanitize) echo libclang-rt-dev "$(packages_of dev)" ;;
    test)
      echo "$(packages_of gtest)" mosquitto-clients python3-paho-mqtt \
        python3-pytest python3-seccomp python3-jsonschema mosquitto haproxy openssl prometheus \
        node-mqtt nftables git "$(packages_of cluster)" "$(packages_of network)" \
        "$(packages_of package)"
      ;;
    # Node.js from elsewhere brings its own npm, and Debian's would conflict with it.
    node)
      if ! command -v node > /dev/null; then echo nodejs; fi
      if ! command -v npm > /dev/null; then echo npm; fi
      ;;
    browser) echo chromium fonts-dejavu-core ;;
    cluster) echo etcd-server ;;
    package) echo dpkg-dev ;;
    network) echo iproute2 ethtool ;;
    lint) echo git clang clang-format clang-tidy shellcheck flake8 mypy ;;
    scale) echo python3 ;;
    count) echo valgrind ;;
    compare)
      echo mosquitto nats-server node-mqtt openssl python3-matplotlib "$(packages_of cluster)" \
        "$(packages_of network)"
      ;;
  esac
}

# install_packages GROUP...
install_packages() {
  if ! command -v dpkg-query > /dev/null; then
    echo "This is not Debian, so nothing is installed. See scripts/setup.sh for what is needed." >&2
    return
  fi
  local group package installed missing=() as_root=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  installed=$(dpkg-query -W -f ' ${Package}=${db:Status-Status} ')
  for group in "$@"; do
    for package in $(packages_of "$group"); do
      if [[ $installed != *" $package=installed "* ]]; then missing+=("$package"); fi
    done
  done
  if ((${#missing[@]} == 0)); then return; fi
  if ((EUID != 0)); then as_root=(sudo); fi
  apt=("${as_root[@]}" "${apt[@]}")
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
  # Debian starts a server as it installs it, and Mosquitto would take the broker's port.
  for package in "${missing[@]}"; do
    if [[ -d /run/systemd/system && $package =~ ^(mosquitto|nats-server|haproxy|prometheus|etcd-server)$ ]]; then
      "${as_root[@]}" systemctl disable --now "${package/etcd-server/etcd}" >&2
    fi
  done
}

# The console is built unless the folder $build has been configured without it, as that of dev is.
has_console() {
  [[ $preset != dev ]] &&
    ! grep -qsiE '^SWITCHYARD_CONSOLE:[A-Z]*=(off|no|false|0)$' "$build/CMakeCache.txt"
}

# What tests and lint need from npm: see tests/package.json.
install_test_modules() {
  install_packages node
  "$root/scripts/install-modules" "$root/tests"
}

# configure [CMAKE_FLAG...], for $preset. A flag that the preset does not set stays in force.
configure() {
  if has_console; then install_packages node; fi
  cmake -S "$root" --preset "$preset" --log-level=WARNING "$@" >&2
}

# An end-to-end suite waits for half of its time or more, so it takes one of these slots, and any
# other test two. See tests/CMakeLists.txt.
test_slots() { echo $((2 * $(nproc) + 1)); }

# build_targets TARGET...
build_targets() {
  if [[ ! -f $build/build.ninja ]]; then configure -DSWITCHYARD_TESTS=OFF; fi
  if has_console; then install_packages node; fi
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}
