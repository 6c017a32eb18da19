#!/usr/bin/env bash
# Installs what `make demo`, `make test-quick` or `make test` needs and this machine lacks:
#   scripts/setup.sh demo|quick|test
# Programs come from apt if we may use it, else from conda-forge into .tools/, with links in .venv/bin.
set -euo pipefail
cd "$(dirname "$0")/.."
goal=${1:-demo}
export PATH="$PWD/.venv/bin:$PATH"
apt_is_fresh=

say() { echo "setup: $*" >&2; }
have() { for program; do command -v "$program" >/dev/null || return 1; done; }

quietly() { # COMMAND...: what it prints is shown only if it fails
  local log
  log=$("$@" 2>&1) && return
  tail -n 20 <<<"$log" >&2
  return 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# sudo may ask for a password only when someone is there to type it.
may_use_apt() {
  have apt-get || return 1
  [ "$(id -u)" = 0 ] || { have sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; }; }
}

from_apt() {
  may_use_apt || return 1
  say "installing $* with apt"
  if [ -z "$apt_is_fresh" ]; then
    as_root apt-get update -qq || say "apt's lists could not all be updated"
    apt_is_fresh=yes
  fi
  quietly as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "$@"
}

from_conda() { # FOLDER PACKAGE...
  local prefix="$PWD/.tools/$1" conda
  shift
  for conda in micromamba mamba conda; do
    have $conda || continue
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    quietly $conda create -y -p "$prefix" --override-channels -c conda-forge "$@" && return
  done
  return 1
}

link() { # FOLDER PROGRAM...
  local folder=$1 program
  shift
  for program; do ln -sf "$PWD/.tools/$folder/bin/$program" .venv/bin/; done
}

give_up() {
  say "$1 is missing, and could not be installed. As root, run: apt-get install $2"
  say "or put micromamba or conda on the PATH, and try again."
  exit 1
}

# Debian's Python can make an environment without python3-venv, but leaves pip out of it.
make_environment() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || return 1
  "$1" -m venv --clear .venv >/dev/null 2>&1 && return
  "$1" -m venv --clear --without-pip .venv >/dev/null 2>&1 &&
    "$1" -m pip --python .venv/bin/python install -q pip >/dev/null 2>&1
}

python_environment() {
  # An environment names its own place in its scripts, so it does not survive a move or a copy of the checkout.
  .venv/bin/python -c 'import pip' 2>/dev/null && grep -qsF "$(pwd -P)/.venv/" .venv/bin/pip && return
  say "making the virtual environment .venv"
  rm -rf .venv
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    make_environment $python && return
  done
  from_apt python3 python3-venv && make_environment /usr/bin/python3 && return
  from_apt python3.11 python3.11-venv && make_environment /usr/bin/python3.11 && return
  from_conda python python=3.12 pip && make_environment .tools/python/bin/python && return
  give_up "Python 3.11 or later, with venv," "python3 python3-venv"
}

python_packages() {
  local stamp=.venv/installed-for-test project=".[dev]"
  [ "$goal" = demo ] && stamp=.venv/installed-for-demo project=.
  [ "$stamp" -nt pyproject.toml ] && return
  say "installing fortlift and its Python packages into .venv, which may take a minute"
  quietly .venv/bin/python -m pip install -q --disable-pip-version-check -e "$project"
  touch "$stamp" .venv/installed-for-demo
}

have_compilers() {
  hash -r
  have gfortran g++ ld ar nm && [ "$(gfortran -dumpversion | cut -d. -f1)" -ge 12 ]
}

gcc_12() { # for a release whose default is older, such as Ubuntu 22.04
  from_apt gfortran-12 g++-12 || return 1
  for program in gfortran g++ gcc; do ln -sf "/usr/bin/$program-12" ".venv/bin/$program"; done
}

compilers() {
  have_compilers && return
  from_apt gfortran g++ binutils && { have_compilers || gcc_12; } && return
  from_conda compilers gfortran gxx binutils && link compilers gfortran g++ gcc ld ar nm && return
  give_up "g++, or gfortran 12 or later," "gfortran g++"
}

mlir() {
  have mlir-opt-22 && return
  from_apt mlir-22-tools && return
  from_conda mlir mlir=22 && ln -sf "$PWD/.tools/mlir/bin/mlir-opt" .venv/bin/mlir-opt-22 && return
  give_up "mlir-opt 22" mlir-22-tools
}

mpi() {
  have mpif90 mpirun && mpif90 -show >/dev/null 2>&1 && return
  from_apt openmpi-bin libopenmpi-dev && return
  from_conda mpi openmpi gfortran && link mpi mpif90 mpirun && return
  give_up MPI "openmpi-bin libopenmpi-dev"
}

cmake_tool() {
  have cmake && return
  from_apt cmake && return
  from_conda cmake cmake && link cmake cmake && return
  give_up CMake cmake
}

git_tool() {
  have git && return
  from_apt git && return
  from_conda git git && link git git && return
  give_up git git
}

qemu() {
  have qemu-system-riscv32 && return
  from_apt qemu-system-misc && return
  say "qemu-system-riscv32 is missing, and conda-forge has none. As root, run: apt-get install qemu-system-misc"
  exit 1
}

browsers() { # Chromium comes with its driver's package
  local missing=()
  have chromedriver || missing+=(chromium-driver)
  have firefox-esr || have firefox || missing+=(firefox-esr)
  [ ${#missing[@]} = 0 ] || from_apt "${missing[@]}" fonts-dejavu-core && return
  say "the browser tests need Chromium with its driver, and Firefox. As root, run: apt-get install ${missing[*]}"
  exit 1
}

programs() {
  compilers
  [ "$goal" = test ] || return 0
  mlir
  mpi
  cmake_tool
  git_tool
  qemu
  browsers
}

python_environment
# pip and apt each keep one core busy, so they work side by side. The trap leaves no pip behind a failure.
trap wait EXIT
python_packages &
pip_job=$!
programs
wait "$pip_job"
.venv/bin/python -m compileall -q fortlift # for a quick start even where Python may not write bytecode itself
