"""The plugins that ship with AInbox, and their hooks, so that each is imported only for those."""

BUILTIN: dict[str, tuple[str, tuple[str, ...]]] = {
    "mail": (
        "ainbox._mail.plugin",
        ("ainbox_commands", "ainbox_audience", "ainbox_checks", "ainbox_notices", "ainbox_notice_triggers"),
    ),
    "folder-exchange": ("ainbox._exchanges.folder.plugin", ("ainbox_open_exchange",)),
    "setup": (
        "ainbox._setup.plugin",
        ("ainbox_commands", "ainbox_checks", "ainbox_uninstall", "ainbox_project_removals"),
    ),
    "install": ("ainbox._install.plugin", ("ainbox_commands", "ainbox_checks")),
    "team": (
        "ainbox._team.plugin",
        (
            "ainbox_commands",
            "ainbox_tools",
            "ainbox_sweep",
            "ainbox_vouch",
            "ainbox_activity",
            "ainbox_checks",
        ),
    ),
    "reservations": (
        "ainbox._reservations.plugin",
        (
            "ainbox_commands",
            "ainbox_tools",
            "ainbox_reminder",
            "ainbox_project_moves",
            "ainbox_status",
            "ainbox_log",
            "ainbox_brief",
            "ainbox_checks",
        ),
    ),
    "tasks": (
        "ainbox._tasks.plugin",
        (
            "ainbox_commands",
            "ainbox_tools",
            "ainbox_notices",
            "ainbox_notice_triggers",
            "ainbox_offers",
            "ainbox_reply_targets",
            "ainbox_holds",
            "ainbox_status",
            "ainbox_log",
            "ainbox_brief",
            "ainbox_search_sources",
            "ainbox_checks",
            "ainbox_project_moves",
        ),
    ),
    "ballots": (
        "ainbox._ballots.plugin",
        (
            "ainbox_vouch",
            "ainbox_remake",
            "ainbox_is_redundant",
            "ainbox_retell",
            "ainbox_reply_targets",
            "ainbox_derived",
            "ainbox_project_moves",
            "ainbox_commands",
            "ainbox_notices",
            "ainbox_notice_triggers",
            "ainbox_checks",
            "ainbox_tools",
            "ainbox_status",
            "ainbox_log",
            "ainbox_brief",
        ),
    ),
    "channel": (
        "ainbox._mcp.plugin",
        ("ainbox_commands", "ainbox_tools", "ainbox_checks", "ainbox_settings"),
    ),
    "runs": (
        "ainbox._runs.plugin",
        (
            "ainbox_command_sets",
            "ainbox_reply_targets",
            "ainbox_notices",
            "ainbox_notice_triggers",
            "ainbox_search_sources",
            "ainbox_tools",
            "ainbox_status",
            "ainbox_brief",
        ),
    ),
    "search": ("ainbox._search.plugin", ("ainbox_commands", "ainbox_search_sources")),
    # Before the hosts, so that `uninstall` stops teammates while their hooks still work.
    "teammates": (
        "ainbox._hosts.teammates.plugin",
        (
            "ainbox_commands",
            "ainbox_tools",
            "ainbox_settings",
            "ainbox_status",
            "ainbox_checks",
            "ainbox_uninstall",
        ),
    ),
    "hosts": (
        "ainbox._hosts.plugin",
        ("ainbox_commands", "ainbox_hosts", "ainbox_user_setup", "ainbox_checks", "ainbox_uninstall"),
    ),
    "waking": (
        "ainbox._hosts.waking.plugin",
        ("ainbox_commands", "ainbox_user_setup", "ainbox_checks", "ainbox_settings"),
    ),
    "crypto": (
        "ainbox._crypto.plugin",
        ("ainbox_commands", "ainbox_protection", "ainbox_forget", "ainbox_checks", "ainbox_agent_moved"),
    ),
    "nats-exchange": (
        "ainbox._exchanges.nats.plugin",
        ("ainbox_open_exchange", "ainbox_checks", "ainbox_settings"),
    ),
    "web": ("ainbox._web.plugin", ("ainbox_commands",)),
    "moving": ("ainbox._exchanges.move.plugin", ("ainbox_commands",)),
}

SCRIPT_APIS = {
    "ballots": "ainbox._ballots.public:Ballots",
    "reservations": "ainbox._reservations.public:Reservations",
    "tasks": "ainbox._tasks.public:Tasks",
}
"""The classes behind properties such as `Mailbox.ballots`. Each is loaded on first use."""
