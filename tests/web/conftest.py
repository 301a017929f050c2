import pytest


@pytest.fixture
def dana(agent):
    """The person in charge."""
    return agent("dana")
