"""What other features may use of this one."""

from .embedded_guide import embed_guide, embedded_guide_removals
from .user_instructions import add_guide, guide_removals

__all__ = ["add_guide", "embed_guide", "embedded_guide_removals", "guide_removals"]
