"""What other features may use of this one."""

from .guide import add_guide, embed_guide, embedded_guide_removals, guide_removals

__all__ = ["add_guide", "embed_guide", "embedded_guide_removals", "guide_removals"]
