"""An export replaces earlier ones, and nothing else."""

import errno
import os
from unittest.mock import Mock

import pytest

import nbtrain
from nbtrain import Model, Network


def export_model(directory, seed=0):
    return Model([Network((1, 2, 1), seed=seed)]).export_c(directory)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_earlier_export_is_replaced(newline, tmp_path):
    source = export_model(tmp_path / "new" / "directory").source
    source.write_bytes(source.read_bytes().replace(b"\n", newline))
    export_model(source.parent, seed=1)
    assert source.read_bytes() == export_model(tmp_path / "fresh", seed=1).source.read_bytes()
    assert len(read_files(source.parent)) == 2


@pytest.mark.parametrize(
    "edit",
    [lambda old: b"int mine;\xff", lambda old: old + b"int mine;", lambda old: b"/**/" + old],
)
def test_edited_file_is_not_overwritten(edit, tmp_path):
    source = export_model(tmp_path).source
    source.write_bytes(edit(source.read_bytes()))
    before = read_files(tmp_path)
    with pytest.raises(FileExistsError, match=r"edited.*net\.c"):
        export_model(tmp_path, seed=1)
    assert read_files(tmp_path) == before


def test_kernel_export_overwrites_only_unedited_files(kernel_directory_copy):
    before = read_files(kernel_directory_copy)
    assert nbtrain.export_kernels(str(kernel_directory_copy)) == kernel_directory_copy
    assert read_files(kernel_directory_copy) == before
    (kernel_directory_copy / "Makefile").write_text("mine:")
    with pytest.raises(FileExistsError, match="Makefile"):
        nbtrain.export_kernels(kernel_directory_copy)
    assert (kernel_directory_copy / "Makefile").read_text() == "mine:"


def test_a_model_does_not_replace_a_file_of_the_kernels(kernel_directory_copy):
    with pytest.raises(FileExistsError, match=r"example\.c"):
        Model([Network((1, 1))]).export_c(kernel_directory_copy, name="example")


def test_full_disk_keeps_previous_export(tmp_path, monkeypatch):
    export_model(tmp_path)
    before, disk_full_error = read_files(tmp_path), OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, disk_full_error]))
    with pytest.raises(OSError, match="No space"):
        export_model(tmp_path, seed=1)
    assert read_files(tmp_path) == before


def test_file_as_output_directory_is_rejected(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(NotADirectoryError, match="not a directory"):
        export_model(tmp_path / "out")
