"""The steps of delivery: compose, send, sync, read and answer."""
