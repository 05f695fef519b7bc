from tests.client.conftest import key, served  # noqa: F401
