"""What scripts/setup chooses to do, with stand-ins for Python, pip and the machine's other programs."""

import shutil
import subprocess

import pytest

from conftest import ROOT

INDEX = "https://abetlen.github.io/llama-cpp-python/whl"
TOOLS = ("bash", "cat", "cksum", "cp", "dirname", "grep", "mkdir", "tail", "tee", "touch")

# The file `build` says which llama-cpp-python is installed. A place whose name matches $OFFERED has a wheel.
PYTHON = """
case "$*" in
    '-m venv'*) mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp "$0" .venv/bin/pip; exit ;;
    *'import llama_cpp'*) grep -qsv unfit build; exit ;;
    '-m pip'*) echo "$*" >>pip.log ;;
esac
case "$*" in
    *--find-links*) [[ "$*" == *${OFFERED:-nowhere}* ]] && echo "${WHEEL:-wheel}" >build ;;
    *--no-index*) ! grep -q outdated build ;;
    *--no-binary*)
        echo "Downloading source (50 MB)"
        echo "[10/20] c++ -O3 a.cpp" >&2
        [ -z "$BUILD_ERROR" ] || { echo "$BUILD_ERROR" >&2; exit 1; }
        echo "compiled $CMAKE_ARGS" >build ;;
esac
"""


class Machine:
    """A clone, on a Linux machine that has Python and no compiler."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("bin", "scripts"):
            (folder / name).mkdir()
        for name in ("scripts/setup", "pyproject.toml"):
            shutil.copy(ROOT / name, folder / name)
        for tool in TOOLS:
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.give("python3", script=PYTHON)
        self.give("uname", script="echo Linux")

    def give(self, *programs, script=""):
        for program in programs:
            (self.folder / "bin" / program).write_text(f"#!/usr/bin/env bash\n{script}\n")
            (self.folder / "bin" / program).chmod(0o755)

    def set_up(self, *options, status=0, **variables):
        """Gives what the user is told."""
        (self.folder / "pip.log").write_text("")
        environment = {"PATH": str(self.folder / "bin"), **variables}
        result = subprocess.run(
            [self.folder / "scripts/setup", *options], env=environment, capture_output=True, text=True
        )
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        return result.stderr

    def upgrade(self):
        with (self.folder / "pyproject.toml").open("a") as file:
            file.write("\n")

    def pip_calls(self, holding=""):
        return [
            line.split() for line in (self.folder / "pip.log").read_text().splitlines() if holding in line
        ]

    def places_asked(self):
        return [call[call.index("--find-links") + 1] for call in self.pip_calls("--find-links")]

    @property
    def build(self):
        return (self.folder / "build").read_text().split()

    @build.setter
    def build(self, text):
        (self.folder / "build").write_text(text)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_wheel_needs_no_compiler(machine):
    machine.set_up(OFFERED="cpu")
    assert machine.build == ["wheel"]
    assert machine.places_asked() == [f"{INDEX}/cpu/llama-cpp-python/"]
    assert all("--prefer-binary" in call for call in machine.pip_calls())


def test_the_index_gives_only_that_wheel_and_is_not_waited_for(machine):
    machine.set_up(OFFERED="cpu")
    [call] = machine.pip_calls(INDEX)
    assert {"--no-deps", "--no-index", "--only-binary"} <= set(call)
    assert call[-1].startswith("llama-cpp-python>=")
    timeout, retries = (int(call[call.index(option) + 1]) for option in ("--timeout", "--retries"))
    assert timeout * (retries + 1) <= 20


@pytest.mark.parametrize(("offered", "asked"), [("metal", ["metal"]), ("cpu", ["metal", "cpu"])])
def test_a_mac_tries_the_metal_wheel_first(machine, offered, asked):
    machine.give("uname", script="echo Darwin")
    machine.set_up(OFFERED=offered)
    assert machine.build == ["wheel"]
    assert machine.places_asked() == [f"{INDEX}/{name}/llama-cpp-python/" for name in asked]


@pytest.mark.parametrize(("place", "asked", "build"), [("/mine", ["/mine"], "wheel"), ("", [], "compiled")])
def test_the_wheels_can_be_elsewhere_or_nowhere(machine, place, asked, build):
    machine.give("c++")
    machine.set_up(LLAMA_WHEELS=place, OFFERED="mine")
    assert (machine.places_asked(), machine.build[0]) == (asked, build)


@pytest.mark.parametrize("variables", [{}, {"OFFERED": "cpu", "WHEEL": "unfit"}], ids=["none", "unfit"])
def test_without_a_wheel_that_runs_a_compiler_is_asked_for_and_then_used(machine, variables):
    told = machine.set_up(status=1, **variables)
    assert "because no ready-made build could be used" in told
    assert "No C++ compiler was found" in told
    assert not machine.pip_calls("torch")

    machine.give("c++")
    machine.set_up(**variables)
    assert machine.build[0] == "compiled"
    assert "--force-reinstall" in machine.pip_calls("--no-binary")[0]


def test_a_compiler_that_does_not_run_is_no_compiler(machine):
    machine.give("c++", script="exit 1")
    assert "xcode-select --install" in machine.set_up(status=1)


@pytest.mark.parametrize(
    ("programs", "variables", "flag"),
    [(["nvidia-smi", "nvcc"], {}, "-DGGML_CUDA=ON"), ([], {"CMAKE_ARGS": "-DOWN=ON"}, "-DOWN=ON")],
)
def test_a_gpu_or_the_users_options_get_a_fresh_build(machine, programs, variables, flag):
    machine.give("c++", *programs)
    machine.set_up(OFFERED="cpu", **variables)
    assert flag in machine.build
    assert "--no-cache-dir" in machine.pip_calls("--no-binary")[0]
    assert not machine.places_asked()


@pytest.mark.parametrize("program", ["nvidia-smi", "nvcc"])
def test_a_gpu_or_its_toolkit_alone_gets_the_wheel(machine, program):
    machine.give("c++", program)
    told = machine.set_up(OFFERED="cpu")
    assert machine.build == ["wheel"]
    assert ("no CUDA toolkit" in told) == (program == "nvidia-smi")


def test_compiling_on_request_replaces_the_wheel_and_outlasts_an_upgrade(machine):
    machine.give("c++")
    machine.set_up(OFFERED="cpu")
    machine.set_up("--compile", OFFERED="cpu")
    assert machine.build[0] == "compiled"
    assert {"--force-reinstall", "--no-cache-dir"} <= set(machine.pip_calls("--no-binary")[0])

    machine.build = "outdated"
    machine.upgrade()
    machine.set_up(OFFERED="cpu")
    assert machine.build[0] == "compiled"


@pytest.mark.parametrize(("before", "after"), [("mine", "mine"), ("outdated", "wheel")])
def test_an_upgrade_keeps_a_build_that_still_fits(machine, before, after):
    machine.set_up(OFFERED="cpu")
    machine.build = before
    machine.upgrade()
    machine.set_up(OFFERED="cpu")
    assert machine.build == [after]


def test_compiling_shows_its_progress_and_only_on_failure_its_output(machine):
    machine.give("c++")
    assert "out of memory" in machine.set_up(status=1, BUILD_ERROR="out of memory")
    told = machine.set_up()
    assert "Downloading source (50 MB)\n[10/20]\n" in told
    assert "a.cpp" not in told


def test_the_test_tools_are_added_on_request_and_nothing_is_done_twice(machine):
    def installed(*options):
        machine.set_up(*options, OFFERED="cpu")
        return [call[-1] for call in machine.pip_calls("--editable")]

    assert installed() == [".[duckdb,mcp,postgres]"]
    assert installed() == []
    assert installed("--dev") == [".[dev]"]
    machine.upgrade()
    assert installed("--dev") == [".[dev]"]
    assert installed() == installed("--dev") == []


def test_an_unknown_option_is_refused(machine):
    assert "no option --compiel" in machine.set_up("--compiel", status=2)
    assert not (machine.folder / ".venv").exists()
