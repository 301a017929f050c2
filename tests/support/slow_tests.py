"""Which tests get the marker `slow`, and so are left out of the quick set, and which even `--all` leaves out.

The quick set should take at most 300 seconds of CPU time, touch every feature, and need no outside program.
"""

import os
from fnmatch import fnmatchcase

IS_THOROUGH = bool(os.environ.get("AINBOX_TEST_THOROUGH"))
_FIXTURES = {"nats_server", "real", "release"}
# Patterns for the start of a test's id, after `tests/`.
_NEED_OUTSIDE_PROGRAMS = """
    install/ exchanges/nats/ hosts/test_real_ hosts/test_bootstrap hosts/test_headless_example
    web/test_web_in_chromium api/test_doc_examples api/test_guides install/test_packaging *pwsh
"""
_COSTLY = """
    crashes/ core/test_against_a_model tasks/test_tasks_against_a_model
    core/test_bad_input mail/test_conversations fuzzing/test_fuzzing
    core/test_large_folders core/test_limits core/test_races core/test_settings
    ballots/test_ballot_commands mail/test_reading_batches
    mcp_server/test_channel_commands mcp_server/test_push
    compatibility/*flags compatibility/*output compatibility/*shares_an_exchange
    crypto/test_encryption crypto/test_keys crypto/test_signed_ballots
    hosts/test_hook.py hosts/test_identity hosts/test_names reservations/test_reserving
    mail/test_person*standing mail/test_person*dashboard mail/test_person*first_keeps
    team/test_blocked runs/test_protocol runs/test_storage runs/test_tasks
    search/test_search setup/test_projects team/test_activity team/*a_year web/test_web_mail
    team/test_alerts*only_waits team/test_alerts*racing team/test_alerts*never_printed
    team/test_log*pass_for team/test_log*thirty_days team/test_log*follows_each team/test_log*over_nats
    tasks/test_team_job_example plugins/test_plugins.py crypto/test_signatures
    hosts/test_waking hosts/test_hook_limits hosts/test_init_global
    reservations/test_submodules reservations/test_pre_edit reservations/test_damage_and_clocks
"""
# CI must end within 30 minutes. These are costly, and most repeat others with another host, shell or Python.
_ONLY_IF_THOROUGH = """
    hosts/test_real_ring hosts/test_real_tools*gemini hosts/test_real_tools*copilot
    hosts/test_real_opencode*the_interface hosts/test_real_qwen*a_terminal_session
    hosts/test_real_hosts*from_git*copilot hosts/test_real_mcp*copilot hosts/test_real_permissions*gemini
    hosts/test_real_teammate_hosts*command?gemini hosts/test_real_teammate_hosts*command?opencode
    hosts/test_real_teammate_hosts*command?qwen hosts/test_real_teammate_hosts*command?copilot
    hosts/test_real_blocked*gemini hosts/test_real_blocked*copilot
    hosts/test_real_waking*closed?codex hosts/test_real_waking*closed?copilot
    hosts/test_real_identity*answer?gemini hosts/test_real_identity*answer?copilot
    hosts/test_headless_example*it_elects
    hosts/test_bootstrap*start_together*powershell hosts/test_bootstrap*backs_off*powershell
    compatibility/test_upgrade*up_to_date?co compatibility/test_upgrade*up_to_date?gemini
    install/test_packaging*source_gone?git install/test_packaging*the_demo
    install/test_end_to_end*python?3.11 install/test_end_to_end*python?3.12
    install/test_installers*behind_stubs*PowerShell install/test_installers*a_checkout*PowerShell
    crashes/test_stopped_install*another?program crashes/test_soak*nats
    tasks/test_team_job_example*the_script team/test_departures*a_year
"""


def is_slow(item):
    return _is_in(_NEED_OUTSIDE_PROGRAMS + _COSTLY, item) or not _FIXTURES.isdisjoint(item.fixturenames)


def is_only_thorough(item):
    return _is_in(_ONLY_IF_THOROUGH, item)


def _is_in(patterns, item):
    return any(fnmatchcase(item.nodeid, f"tests/{pattern}*") for pattern in patterns.split())
