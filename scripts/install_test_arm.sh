#!/usr/bin/env bash
# For the tests only: unpack an emulator and a Python for 64-bit Arm, with ONNX Runtime and LiteRT, into a folder.
# It prints the path of a program that starts that Python.
#
#   export BASELINE_ARM_PYTHON="$(scripts/install_test_arm.sh FOLDER)"
#   baseline validate --backend onnxruntime --python "env QEMU_CPU=neoverse-n1 $BASELINE_ARM_PYTHON"
#
# It needs Debian and pip, and changes nothing outside the folder. The Arm Python imports baseline from this checkout.
set -euo pipefail
if [ $# -ne 1 ]; then
    echo "usage: install_test_arm.sh FOLDER" >&2
    exit 2
fi
checkout=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
root=$folder/root

# Unpack Debian packages and their dependencies. With a package database of its own, apt needs no privileges.
unpack() {
    local architecture=$1 state=$folder/apt-$1 target=$2
    shift 2
    mkdir -p "$state"/{lists,archives}/partial "$target"
    touch "$state/status"
    local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --extract "$package" "$target"
    done
    rm -r "$state"
}

install() {
    unpack "$(dpkg --print-architecture)" "$folder/emulators" qemu-user-static
    mv "$folder/emulators/usr/bin/qemu-aarch64-static" "$folder/qemu"
    rm -r "$folder/emulators"
    unpack arm64 "$root" python3 libstdc++6

    local version requirements
    version=$(readlink "$root/usr/bin/python3" | sed s/python//)
    mapfile -t requirements < <(python3 -c 'import sys, tomllib
project = tomllib.load(sys.stdin.buffer)["project"]
extras = project["optional-dependencies"]
print(*project["dependencies"], *extras["onnxruntime"], *extras["litert"], sep="\n")' <"$checkout/pyproject.toml")
    python3 -m pip install --quiet --target "$folder/packages" --constraint "$checkout/.ci/constraints.txt" \
        --only-binary :all: --python-version "$version" --no-compile \
        --platform=manylinux{2014,_2_{17..36}}_aarch64 "${requirements[@]}"
    printf '%s\n' "$folder/packages" "$checkout" >"$root/usr/lib/python3/dist-packages/baseline.pth"

    # The emulator looks for each file under $root first. ONNX Runtime crashes on import if it reads an x86 cpuinfo.
    mkdir -p "$root/proc"
    for ((core = 0; core < $(getconf _NPROCESSORS_CONF); core++)); do
        printf 'processor\t: %d\nCPU implementer\t: 0x41\nCPU architecture: 8\n' "$core"
        printf 'CPU variant\t: 0x4\nCPU part\t: 0xd0c\nCPU revision\t: 1\n\n'
    done >"$root/proc/cpuinfo"

    # This appears last, so that it marks a finished install.
    printf '#!/usr/bin/env bash\nexec %q -L %q %q "$@"\n' "$folder/qemu" "$root" "$root/usr/bin/python3" >"$folder/start"
    chmod +x "$folder/start"
    mv "$folder/start" "$folder/python"
}

[ -e "$folder/python" ] || install >&2
echo "$folder/python"
