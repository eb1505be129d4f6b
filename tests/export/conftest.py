import shutil

import pytest

import nbtrain


@pytest.fixture(scope="session")
def kernel_directory(tmp_path_factory):
    """The exported kernels. Tests may build here, but change no source."""
    return nbtrain.export_kernels(tmp_path_factory.mktemp("kernels"))


@pytest.fixture
def kernel_directory_copy(kernel_directory, tmp_path):
    """A writable copy of the exported kernels, including existing build outputs."""
    return shutil.copytree(kernel_directory, tmp_path / "kernels")
