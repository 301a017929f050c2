"""What other features may use of this one."""

from .user_instructions import add_guide, guide_removals

__all__ = ["add_guide", "guide_removals"]
