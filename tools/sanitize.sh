#!/usr/bin/env bash
# Builds Sampan under GCC's sanitizers, in build/address or build/thread, and runs tests. The first report fails it.
#
# usage: sanitize.sh address [PYTEST_ARGUMENT ...]   the C++ and Python tests, under ASan and UBSan
#        sanitize.sh thread                          the C++ tests of the pool, the allocator and the model, under TSan
#
# `python` must have the build and test groups; `make sanitize` sees to that.
set -euo pipefail
cd "$(dirname "$0")/.."
kind=${1:?give address or thread}
shift
build=$PWD/build/$kind

configure() {
  cmake -S . -B "$build" -G Ninja -DSAMPAN_TESTS=ON -DPython_EXECUTABLE="$(command -v python)" --log-level=WARNING "$@"
}

if [[ $kind == thread ]]; then
  configure -DSAMPAN_SANITIZE=thread -DSAMPAN_PYTHON=OFF
  cmake --build "$build" --target sampan_tests
  # TSan cannot follow a fork that starts threads, and GCC's cannot cope with the widest random addresses.
  TSAN_OPTIONS="halt_on_error=1 allocator_may_return_null=1" setarch --addr-no-randomize \
    "$build/tests/cpp/sampan_tests" --gtest_brief=1 --gtest_repeat=3 \
    --gtest_filter='ThreadPool.*:Allocator.*:Model.*-*Forked*'
  exit
fi

configure -DSAMPAN_SANITIZE=address,undefined
cmake --build "$build" --target _core sampan_tests
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=${UBSAN_OPTIONS:-halt_on_error=1:print_stacktrace=1}
"$build/tests/cpp/sampan_tests" --gtest_brief=1

# An environment that sees this one's packages but not its .pth files, one of which leads to the ordinary build.
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
python -m venv --clear --without-pip "$build/venv"
site=$("$build/venv/bin/python" -c "$packages")
python -c "$packages" >"$site/packages.pth"
# MPICH is looked for in the environment itself.
prefix=$(python -c 'import sys; print(sys.prefix)')
ln -s "$prefix"/bin/{mpiexec,hydra}* "$build/venv/bin"
ln -s "$prefix"/lib/{libmpi,mpich}* "$build/venv/lib"
tar -C python -c --exclude='*.so' --exclude='_ops.py*' --exclude=__pycache__ sampan | tar -C "$site" -x
cmake --install "$build" --component python --prefix "$site" >/dev/null

# Python frees little at exit, so only the C++ tests look for leaks. The C++ library comes first, as its `new` throws
# where ASan's would abort.
export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0:verify_asan_link_order=0
preload="$("${CXX:-c++}" -print-file-name=libstdc++.so) $("${CXX:-c++}" -print-file-name=libasan.so)"
# ASan holds freed memory back, so its use does not stay flat.
env -u PYTHONPATH LD_PRELOAD="$preload" "$build/venv/bin/python" -m pytest -q --capture=sys \
  --deselect tests/robustness/test_memory_use.py::test_memory_stays_flat "$@"
