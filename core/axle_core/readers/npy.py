"""NumPy: one array of [samples] or [samples, channels], or an archive of named arrays."""

from contextlib import ExitStack
from pathlib import Path
from shutil import copyfileobj
from zipfile import ZipFile

from axle_core.arrays import Array, map_array
from axle_core.columns import Column
from axle_core.errors import InputError
from axle_core.hints import Hints
from axle_core.readers.base import Table
from axle_core.readers.variables import MAX_LANES, variable_tables
from axle_core.scratch import TEMPORARY, scratch_folder, writing

MAX_UNPACKED_BYTES = 64 << 30


def tables(path: Path, stack: ExitStack) -> list[Table]:
    if path.suffix.lower() == ".npz":
        return variable_tables(path, _unpack(path, stack))
    array = map_array(path)
    if array.dtype.names:
        return variable_tables(path, {name: array[name] for name in array.dtype.names})
    if array.dtype.kind not in "iuf" or array.size == 0:
        raise InputError(f"{path} holds {array.size} values of {array.dtype}. Save real numbers.")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] > min(MAX_LANES, len(array)):
        raise InputError(
            f"{path} has shape {list(array.shape)}. "
            f"Save it as [samples] or [samples, channels], with at most {MAX_LANES} channels."
        )
    columns = [Column.parse(str(index)) for index in range(array.shape[1])]
    return [Table.of_vectors(columns, list(array.T), Hints())]


def _unpack(path: Path, stack: ExitStack) -> dict[str, Array | str]:
    """Only a plain file can be mapped, and NumPy would load a member whole."""
    scratch = stack.enter_context(scratch_folder())
    variables: dict[str, Array | str] = {}
    with ZipFile(path) as archive, writing(TEMPORARY):
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Split it.")
        for number, name in enumerate(archive.namelist()):
            with archive.open(name) as packed, (scratch / str(number)).open("wb") as plain:
                copyfileobj(packed, plain)
            array = map_array(scratch / str(number), shown_as=f"{path}: {name}")
            is_text = array.dtype.kind == "U" and array.size == 1
            variables[name.removesuffix(".npy")] = array.item() if is_text else array
    return variables
