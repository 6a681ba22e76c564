from tests.service.conftest import aboard

__all__ = ["aboard"]
