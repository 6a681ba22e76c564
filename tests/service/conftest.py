import pytest

from tests.service.aboard import plant_in


@pytest.fixture
async def aboard(tmp_path):
    async with plant_in(tmp_path) as plant:
        yield plant
