"""The example of docs/matcher.md builds outside the checkout, in both of the ways that it shows."""
import re
import shutil

import pytest

from harness.programs import ROOT, output_of

PAGE = (ROOT / "docs" / "matcher.md").read_text()
INSTALLED, FETCHED = re.findall(r"```cmake\n(.*?)```", PAGE, re.DOTALL)
# What would fail if the broker's dependencies were looked for.
BARE = ["-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"]


@pytest.fixture
def clone(tmp_path):
    """Of the files as they are now."""
    folder = tmp_path / "clone"
    shutil.copytree(ROOT / "matcher", folder / "matcher")
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    return folder


def run_example(folder, recipe, *flags):
    folder.mkdir()
    (folder / "example.cpp").write_text(re.search(r"```cpp\n(.*?)```", PAGE, re.DOTALL)[1])
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Example CXX)\n"
        f"add_executable(example example.cpp)\n{recipe}")
    output_of("cmake", "-S", folder, "-B", folder / "build", *BARE, *flags)
    output_of("cmake", "--build", folder / "build")
    assert output_of(folder / "build" / "example") == b"ship/nl42/rotterdam/berth goes to 7\n"


def test_it_installs_for_find_package(clone, tmp_path):
    output_of("cmake", "-S", clone / "matcher", "-B", clone / "build", *BARE,
              "-DCMAKE_UNITY_BUILD=ON")
    output_of("cmake", "--build", clone / "build")
    output_of("cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(clone)
    run_example(tmp_path / "user", INSTALLED, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")


def test_it_is_fetched_from_a_git_url(clone, tmp_path):
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]:
        output_of(*git, *words)
    run_example(tmp_path / "user", FETCHED, f"-DSWITCHYARD_URL={clone.as_uri()}",
                "-DCMAKE_UNITY_BUILD=ON")
