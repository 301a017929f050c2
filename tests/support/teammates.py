"""An agent that starts teammates in a real host."""

import json

from support import MAILBOX, Agent, eventually, repository


class Lead(Agent):
    """An agent outside any session, with the host's variables and no others."""

    def __init__(self, host, folder):
        super().__init__("lead", repository(folder), named=False)
        self.host = host

    def start(self, *arguments, variables=(), **options):
        return super().start(*arguments, command=self.host.scrubbed([*variables, *MAILBOX]), **options)

    def set(self, **settings):
        for name, value in settings.items():
            self.run("config", "-g", "--set", name, value)

    def hire(self, name, *arguments, **options):
        return self.json("teammate", "start", "--host", "claude", "--name", name, *arguments, **options)

    def mate(self, name):
        return next(one for one in self.json("teammate", "list") if one["name"] == name)

    def record(self, name):
        (path,) = self.host.home.glob(f".local/state/ainbox/teammates/*-{name}/teammate.json")
        return json.loads(path.read_text())

    def until(self, name, state, turns):
        eventually(lambda: [self.record(name)[key] for key in ("state", "turns")] == [state, turns])

    def needs(self):
        return self.run("status").out.partition("Needs you")[2]
