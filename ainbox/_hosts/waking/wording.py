"""All that a wake-up says. Hosts show it as the user's words, so nothing in it comes from an agent."""

from ainbox._hosts.hooks.wording import AUTOMATIC

NOTICE = (
    f"{AUTOMATIC}: something new awaits you. If it is not shown with this, run "
    "`mailbox brief`. Deal with what concerns your work, then stop; do not reply only to acknowledge."
)
LAST_NOTICE = (
    f"{NOTICE} This is the last wake-up until your user writes again, so tell them that mail will wait."
)
