# Sourced by the other scripts: moves to the checkout, fills .venv with the locked packages and activates it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

UV_VERSION=0.14.1
LOCK=${LOCK:-requirements-dev.lock}

can_install() { ((EUID == 0)) && command -v apt-get >/dev/null; }

apt_install() {
    apt-get -qq update || true # the sources that did answer may be enough
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
}

# Makes `uv` work: the machine's own, or else a private copy in .uv.
provide_uv() {
    uv --version &>/dev/null && return
    if ! .uv/bin/uv --version &>/dev/null; then
        if ! python3 -c 'import ensurepip' &>/dev/null; then
            if ! can_install; then
                echo "Gridfork needs uv, or Python with venv. On Debian: sudo apt-get install python3-venv" >&2
                exit 1
            fi
            apt_install python3-venv
        fi
        python3 -m venv --clear .uv
        echo '*' >.uv/.gitignore
        .uv/bin/pip install --quiet "uv==$UV_VERSION"
    fi
    uv() { .uv/bin/uv "$@"; }
}

install_packages() {
    local wanted
    wanted=$(pwd -P && cksum .python-version pyproject.toml "$LOCK")
    [[ -x .venv/bin/python && -f .venv/$LOCK && $(<".venv/$LOCK") == "$wanted" ]] && return
    echo "Installing the Python packages into .venv"
    provide_uv
    if [[ $(.venv/bin/python --version 2>/dev/null) != "Python $(<.python-version)."* ]]; then
        [[ ! -e .venv ]] || mv --verbose .venv ".venv-$(date +%s)" # it is another Python's, and may hold the user's packages
        uv venv --quiet --seed .venv # with pip, for adding extras
    fi
    uv pip install --quiet --python .venv --compile-bytecode --require-hashes --requirement "$LOCK"
    uv pip install --quiet --python .venv --no-deps --editable .
    echo "$wanted" >".venv/$LOCK"
}

# Maven on server-patch/, with the JDK that games use.
maven() {
    JAVA_HOME=$(python -c 'from gridfork.spy_broker.runtime import find_jdk; print(find_jdk() or "")') \
        mvn --batch-mode --no-transfer-progress --file server-patch "$@"
}

install_packages >&2
export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
# Containers often set PYTHONDONTWRITEBYTECODE, and each command would then compile all that it imports.
python -m compileall -q gridfork agents branching_env spy_broker snapshot >&2
