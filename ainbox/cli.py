"""`python -m ainbox.cli`, as AInbox 0.2 was started."""

from ainbox.__main__ import main

if __name__ == "__main__":
    main()
