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

# Run apt-get for an architecture. With a package database of its own, it needs no privileges.
own_apt() {
    local state=$folder/apt
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state" \
        -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=1 \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none "${@:2}"
}

install_python() {
    own_apt arm64 update
    own_apt arm64 install --yes --download-only --no-install-recommends python3 libstdc++6
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
}

# The emulator, a static program, comes from Debian 13. Debian 12's QEMU 7.2 computes SME's int8 products wrongly.
install_emulator() {
    local mirror native
    mirror=$(own_apt arm64 indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$folder/apt/trixie.list"
    native=("$(dpkg --print-architecture)" -o "Dir::Etc::SourceList=$folder/apt/trixie.list" -o Dir::Etc::SourceParts=-)
    own_apt "${native[@]}" update
    (cd "$folder/apt" && own_apt "${native[@]}" download qemu-user)
    dpkg-deb --fsys-tarfile "$folder"/apt/qemu-user_*.deb | tar -xO ./usr/bin/qemu-aarch64 >"$folder/qemu"
    chmod +x "$folder/qemu"
}

install() {
    install_python
    install_emulator
    rm -r "$folder/apt"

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
