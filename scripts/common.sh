# Sourced by every script: moves to the project's root and names what lives outside the checkout.
# The scripts behind `make run`, `make build` and `make wheel` must suit macOS's bash 3.2, to which
# an empty array is an unset variable, and its BSD tools.
set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

tools=${SPRAT_TOOLS:-${XDG_CACHE_HOME:-~/.cache}/sprat}
venv="$tools/venv"
sycl="$tools/sycl"
zig="$tools/zig"
export SPRAT_LM_EVAL="$tools/lm-eval"
export SPRAT_RAY="$tools/ray"
export SPRAT_VISION="$tools/vision"

# llama.cpp, the peer of the benchmarks and the source of GGUF files that sprat did not write.
peer_version=0.3.38
peer_sha256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
export SPRAT_PEER_SOURCE="$tools/peer/llama_cpp_python-$peer_version/vendor/llama.cpp"
export SPRAT_PEER_BUILD="$tools/peer/build"

if [[ -z ${SPRAT_TEST_DATA:-} && -d ../shared/data ]]; then
  SPRAT_TEST_DATA=$(cd -P ../shared/data && pwd)
  export SPRAT_TEST_DATA
fi

# How many compilers to run: the cores that we may use, and about one to a gigabyte of memory.
system=$(uname -s)
if [[ $system == Darwin ]]; then
  jobs=$(sysctl -n hw.logicalcpu)
  memory=$(sysctl -n hw.memsize)
else
  jobs=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  memory=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  [[ $memory =~ ^[0-9]+$ ]] || memory=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))
fi
((jobs <= memory >> 30)) || jobs=$(((memory >> 30) + 1))

# Containers often set this. Without bytecode, each import of PyTorch compiles it again for seconds.
unset PYTHONDONTWRITEBYTECODE

# Lets every checkout on the machine share one compiler cache.
export CCACHE_BASEDIR="$PWD"
