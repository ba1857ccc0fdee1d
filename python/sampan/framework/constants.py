"""The constants of the top level: some of NumPy's, and PyTorch's names for dtypes."""

from math import e, inf, nan, pi

from sampan.framework.dtype import DType

__all__ = ["cdouble", "cfloat", "double", "e", "float", "half", "inf", "int", "long", "nan", "newaxis", "pi", "short"]

newaxis = None

short = DType.INT16
int = DType.INT32
long = DType.INT64
half = DType.FLOAT16
float = DType.FLOAT32
double = DType.FLOAT64
cfloat = DType.COMPLEX64
cdouble = DType.COMPLEX128
