"""Fuzz one target with atheris. Other arguments go to libFuzzer, such as -max_total_time=600."""

import os
import random
import sys
import tempfile
from pathlib import Path

import atheris

from fuzzing.inputs import as_corpus_line, corpus, mutated

with atheris.instrument_imports(include=["ainbox"]):
    from fuzzing.targets import TARGETS


def mutate(data, largest, seed):
    chance = random.Random(seed)
    return mutated(data, chance)[:largest] if chance.random() < 0.6 else atheris.Mutate(data, largest)


def fuzz(name, for_libfuzzer, home):
    os.environ.clear()
    os.environ["HOME"] = str(home)
    os.fsync = lambda descriptor: None
    os.chdir(home)
    (home / "corpus").mkdir()
    for number, data in enumerate(corpus(name)):
        (home / "corpus" / str(number)).write_bytes(data)
    target = TARGETS[name]()

    def try_one(data):
        try:
            target(data)
        except Exception:
            print(f"Mend it, and add this line to tests/fuzzing/corpus/{name}.jsonl:\n{as_corpus_line(data)}")
            raise

    atheris.Setup(["fuzz", "-timeout=60", *for_libfuzzer, "corpus"], try_one, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1:2] not in [[name] for name in TARGETS]:
        sys.exit(f"{__doc__}\nThe targets: {', '.join(TARGETS)}")
    # Commands import as they go.
    with atheris.instrument_imports(include=["ainbox"]):
        fuzz(sys.argv[1], sys.argv[2:], Path(tempfile.mkdtemp(prefix="ainbox-fuzz-")))
