"""The few LAPACK routines that the solvers need, in place and without holding the interpreter's lock.

scipy's Python wrappers of these routines keep the lock, so threads would take turns. Its Cython interface
exports the same routines as plain C functions, and ctypes releases the lock around a call.

A symmetric matrix is passed as a C-ordered array. LAPACK sees its transpose and works on the lower triangle
of that, so the factors come back in the array's upper triangle.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack

from softassay_models.arrays import Indices, Matrix, Vector

_BLOCK = 64
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def cholesky(matrix: Matrix) -> bool:
    """Overwrite the upper triangle with F, where matrix = FᵀF. False if it is not positive definite."""
    return _call("dpotrf", b"L", len(matrix), matrix, len(matrix)) == 0


def cholesky_solve(factor: Matrix, right: Matrix) -> Matrix:
    """Return (FᵀF)⁻¹ applied to each row of `right`."""
    solved = np.array(right, order="C")
    _call("dpotrs", b"L", len(factor), len(solved), factor, len(factor), solved, len(factor))
    return solved


def cholesky_inverse(factor: Matrix) -> Matrix:
    """Overwrite F with (FᵀF)⁻¹."""
    _call("dpotri", b"L", len(factor), factor, len(factor))
    np.copyto(factor, factor.T.copy(), where=np.tri(len(factor), k=-1, dtype=bool))
    return factor


def pivoted_cholesky(matrix: Matrix, tolerance: float) -> tuple[Matrix, Indices]:
    """Return F (rank × n, upper triangular) and the order p with matrix[p][:, p] ≈ FᵀF. Overwrites."""
    size = len(matrix)
    pivots, rank = np.zeros(size, _integer()), np.zeros(1, _integer())
    _call("dpstrf", b"L", size, matrix, size, pivots, rank, np.array([tolerance]), np.empty(2 * size))
    return np.triu(matrix[: rank[0]]), pivots.astype(np.intp) - 1


def triangular_inverse(upper: Matrix) -> Matrix:
    """Overwrite an upper triangular matrix with its inverse."""
    _call("dtrtri", b"L", b"N", len(upper), upper, len(upper))
    return upper


def times_triangular(rows: Matrix, upper: Matrix) -> Matrix:
    """Overwrite `rows` with `rows @ upper`, in half the operations of a general product."""
    size = len(upper)
    _run("dtrmm", b"L", b"L", b"N", b"N", size, len(rows), np.ones(1), upper, size, rows, size)
    return rows


def tridiagonalise(matrix: Matrix) -> tuple[Vector, Vector, Vector]:
    """Return the diagonal and the subdiagonal of T = QᵀAQ, and the scales of Q's reflectors.

    The matrix is overwritten with the reflectors.
    """
    size = len(matrix)
    diagonal, subdiagonal, scales = np.zeros((3, size))
    work = np.empty(_BLOCK * size)
    _call("dsytrd", b"L", size, matrix, size, diagonal, subdiagonal, scales, work, len(work))
    return diagonal, subdiagonal[:-1], scales


def reflected(reflectors: Matrix, scales: Vector, rows: Matrix, back: bool = False) -> Matrix:
    """Return Qᵀ applied to each row, or Q if `back`."""
    size, result = len(reflectors), np.array(rows, order="C")
    work = np.empty(_BLOCK * (len(rows) + 2 * _BLOCK))
    how = b"L", b"L", b"N" if back else b"T"
    _call("dormtr", *how, size, len(rows), reflectors, size, scales, result, size, work, len(work))
    return result


def rough_rotation(reflectors: Matrix, scales: Vector) -> NDArray[np.float32]:
    """Return Qᵀ in single precision, which takes half the time."""
    size, rotation = len(reflectors), reflectors.astype(np.float32)
    work = np.empty(_BLOCK * size, np.float32)
    _call("sorgtr", b"L", size, rotation, size, scales.astype(np.float32), work, len(work))
    return rotation


def _call(name: str, *arguments: bytes | int | NDArray[Any]) -> int:
    """Run a routine that reports a status, and return it."""
    status = np.zeros(1, _integer())
    _run(name, *arguments, status)
    if status[0] < 0:
        raise ValueError(f"{name} refused its argument {-status[0]}")
    return int(status[0])


def _run(name: str, *arguments: bytes | int | NDArray[Any]) -> None:
    real = np.float32 if name.startswith("s") else np.float64
    _routine(name)(*(_reference(each, real) for each in arguments))


def _reference(argument: bytes | int | NDArray[Any], real: type) -> object:
    if isinstance(argument, int):
        argument = np.array([argument], _integer())  # raises OverflowError, where ctypes would wrap around
    if isinstance(argument, bytes):
        return argument
    if argument.dtype not in (real, _integer()):
        raise TypeError(f"LAPACK cannot take {argument.dtype}")
    return ctypes.byref(ctypes.c_char.from_buffer(argument.data))  # only if contiguous and writable


@cache
def _integer() -> np.dtype[np.signedinteger[Any]]:
    """Find out whether this build of scipy takes integers of 32 or of 64 bits.

    LAPACK writes its version into buffers that are wide enough for either, and the bytes that changed tell.
    """
    version = np.full((3, 16), 0xFF, np.uint8)
    _routine("ilaver")(*(ctypes.c_void_p(part.ctypes.data) for part in version))
    width = int(np.count_nonzero(version[0] != 0xFF))
    if width not in (4, 8):
        raise RuntimeError(
            f"This build of scipy has LAPACK integers of {width} bytes, and softassay needs 4 or 8. "
            "Install scipy from its published wheels."
        )
    return np.dtype(f"i{width}")


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (vars(cython_lapack)["__pyx_capi__"] | vars(cython_blas)["__pyx_capi__"])[name]
    return ctypes.CFUNCTYPE(None)(_capsule_pointer(capsule, _capsule_name(capsule)))
