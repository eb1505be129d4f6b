"""From the kernels' subset of Python to C99, statement for statement.

The transpiler is also the definition of the subset: whatever it has no rule for is a `SubsetError`.
"""

from .source import SubsetError
from .unit import Unit

__all__ = ["SubsetError", "Unit"]
