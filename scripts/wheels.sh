#!/usr/bin/env bash
# Fails unless everything that pip would install on a 64-bit Raspberry Pi comes without a compiler.
set -euo pipefail

# Published as source only. Each passes only if the wheel that is built from it here suits a Pi too.
SOURCE_ONLY=(esptool pyric)
# The glibc of Raspberry Pi OS bookworm. Trixie's is newer, and takes the same wheels.
PLATFORM=aarch64-manylinux_2_36

built=$(mktemp -d)
trap 'rm -r "$built"' EXIT
pip wheel --quiet --no-deps --wheel-dir "$built" "${SOURCE_ONLY[@]}"

for python in 3.11 3.13; do
    resolve=(uv pip compile --quiet --no-header --no-annotate --python-platform $PLATFORM --python-version $python)
    # In two steps, because pip takes the newest release even if only an older one has a wheel.
    "${resolve[@]}" --extra all pyproject.toml > "$built/newest.txt"
    "${resolve[@]}" --only-binary :all: --find-links "$built" "$built/newest.txt" > /dev/null
    echo "Python $python: all $(wc -l < "$built/newest.txt") packages have wheels, those of ${SOURCE_ONLY[*]} built from pure Python"
done
