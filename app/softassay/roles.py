"""What a key may do."""

from enum import StrEnum


class Role(StrEnum):
    """Each role includes those before it."""

    READ = "read"
    PLANT = "plant"
    ADMIN = "admin"
