from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(params=sorted(SAMPLES.glob("*.md")), ids=lambda path: path.stem)
def sample(request):
    return request.param
