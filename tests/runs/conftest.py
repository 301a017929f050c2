from support.runs import ann, ben, db, lead, member, teammate

__all__ = ["ann", "ben", "db", "lead", "member", "teammate"]
