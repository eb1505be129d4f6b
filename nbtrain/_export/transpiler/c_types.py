"""The types of the subset, and their C declarations."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class CType:
    name: str
    family: Literal["integer", "real", "bool", "void", "array", "table", "struct", "lanes"]
    item: CType | None = None  # the type of one item
    writable: bool = False  # of an array's items, or of a struct's fields
    fields: dict[str, CType] = field(default_factory=dict, compare=False)

    @property
    def is_enum(self) -> bool:
        return self.family == "integer" and bool(self.fields)

    def format_declaration(self, variable: str) -> str:
        """Structs are passed by pointer. An array is a pointer with its sizes, passed by value."""
        if self.family == "struct":
            return f"{'' if self.writable else 'const '}{self.name} *{variable}"
        return f"{self.name} {variable}"


INTEGER = CType("nb_int", "integer")
WIDE = CType("int64_t", "integer")
REAL = CType("nb_real", "real")
LANES = CType("Lanes", "lanes")  # a named tuple of them has this family too, and is passed by value
BOOL = CType("bool", "bool")
VOID = CType("void", "void")
TABLE = CType("const nb_real", "table", REAL)
VECTOR = CType("nb_Vector", "array", REAL, writable=True)
MATRIX = CType("nb_Matrix", "array", VECTOR, writable=True)
CONST_VECTOR = CType("nb_ConstVector", "array", REAL)
CONST_MATRIX = CType("nb_ConstMatrix", "array", CONST_VECTOR)

ANNOTATIONS = {
    "int": INTEGER,
    "Int64": WIDE,
    "float": REAL,
    "Lanes": LANES,
    "bool": BOOL,
    "None": VOID,
    "Vector": VECTOR,
    "Matrix": MATRIX,
    "ConstVector": CONST_VECTOR,
    "ConstMatrix": CONST_MATRIX,
    "Indices": CType("nb_Indices", "array", INTEGER, writable=True),
}


class Symbol(NamedTuple):
    """A definition in a module. The `c_type` of a function is that of its result."""

    role: Literal["function", "constant", "enum", "record", "tuple", "array"]
    name: str
    c_type: CType
    parameters: tuple[CType, ...] = ()
